"use client";

import clsx from "clsx";
import { ArrowDown, ArrowUp } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./button.tsx";
import { Hint, Term } from "./hint.tsx";

export interface Column<Row> {
  key: string;
  header: ReactNode;
  cell: (row: Row) => ReactNode;
  /** Right-aligned, with tabular figures. */
  numeric?: boolean;
  /** The header's definition. */
  hint?: string;
  sortable?: boolean;
  /** Left out at phone width. */
  secondary?: boolean;
  className?: string;
}

interface Sorting {
  /** A column key; a leading `-` sorts descending, as in the query API. */
  sort?: string;
  onSort?: (sort: string) => void;
}

interface TableProps<Row> extends Sorting {
  label: string;
  columns: Column<Row>[];
  rows: readonly Row[];
  rowKey: (row: Row, index: number) => string | number;
  /** Shown in place of a table without rows. */
  empty?: ReactNode;
  /** At phone width, draws each row as a block of labelled cells. */
  stacked?: boolean;
}

const getCellClasses = <Row,>(column: Column<Row>) =>
  clsx(
    "px-3 first:pl-4 last:pr-4",
    column.numeric ? "whitespace-nowrap text-right tabular-nums" : "text-left",
    column.secondary && "max-md:hidden",
    column.className,
  );

/** Draws rows in the order given. It runs edge to edge, so put it in a `<Card flush>`. */
export function Table<Row>({ label, columns, rows, rowKey, empty, stacked, sort, onSort }: TableProps<Row>) {
  if (!rows.length && empty) return empty;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll a wide table
    <div tabIndex={0} className="relative overflow-x-auto -outline-offset-2">
      <table aria-label={label} className={clsx("w-full", stacked && "max-md:stacked-table")}>
        <thead>
          <tr>
            {columns.map((column) => (
              <Header key={column.key} column={column} sort={sort} onSort={onSort} />
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={rowKey(row, index)} className="group/row border-t hover:bg-subtle/60">
              {columns.map((column) => (
                <td
                  key={column.key}
                  data-header={stacked && typeof column.header === "string" ? column.header : undefined}
                  className={clsx("h-9 py-1", getCellClasses(column))}
                >
                  {stacked ? <div>{column.cell(row)}</div> : column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Header<Row>({ column, sort, onSort }: Sorting & { column: Column<Row> }) {
  const { key, header, hint } = column;
  const direction = sort === key ? "ascending" : sort === `-${key}` ? "descending" : undefined;
  const Arrow = direction === "ascending" ? ArrowUp : ArrowDown;
  const nextIsDescending = direction ? direction === "ascending" : column.numeric;

  let content = hint ? <Term meaning={hint}>{header}</Term> : header;
  if (column.sortable && onSort) {
    const button = (
      <button
        type="button"
        onClick={() => onSort(nextIsDescending ? `-${key}` : key)}
        className={clsx("inline-flex h-6 items-center gap-1 hover:text-ink", direction && "text-ink")}
      >
        {header}
        {direction && <Arrow className="size-3" />}
      </button>
    );
    content = hint ? <Hint text={hint}>{button}</Hint> : button;
  }
  return (
    <th
      scope="col"
      aria-sort={direction}
      className={clsx("h-8 whitespace-nowrap font-medium text-muted text-xs", getCellClasses(column))}
    >
      {content || <span className="sr-only">{key}</span>}
    </th>
  );
}

/** The footer of a truncated list. */
export function MoreRows({ shown, total, onMore }: { shown: number; total: number; onMore: () => void }) {
  if (shown >= total) return null;
  return (
    <div className="flex items-center justify-between border-t py-1.5 pr-2.5 pl-4 text-muted text-xs">
      {shown.toLocaleString("en-US")} of {total.toLocaleString("en-US")}
      <Button variant="ghost" size="sm" onClick={onMore}>
        Show more
      </Button>
    </div>
  );
}
