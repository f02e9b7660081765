"use client";

import clsx from "clsx";
import type { ReactNode } from "react";
import { PreviousValue } from "#components/dashboard/metric.tsx";
import { Badge } from "#components/ui/badge.tsx";
import { Term } from "#components/ui/hint.tsx";
import { Link } from "#components/ui/link.tsx";
import type { QueryResponse, QueryRow } from "#lib/query/pure.ts";
import { formatBounded, formatLabel, formatValue } from "#lib/util/pure.ts";
import { COMPARISON_SECTIONS, type ComparisonMeasure, createMeasure } from "./measures.ts";

export interface ComparisonSide {
  value: string | null;
  row: QueryRow;
  /** Its row in the previous period, while that is shown. */
  before?: QueryRow;
  utilisation: number | null;
  color?: string;
  href?: string;
}

const UTILISATION = {
  label: "Utilisation",
  meaning:
    "Share of the tightest limit that was in use when this side's calls were made: each step's peak, weighted by its attempts.",
  unit: "ratio",
} as const;

const NAME_CELL = "sticky left-0 bg-surface pr-3 pl-4 text-left";

interface MeasureRowProps {
  measure: Omit<ComparisonMeasure, "getValue"> & Partial<ComparisonMeasure>;
  sides: ComparisonSide[];
  values?: (number | null | undefined)[];
  bounds?: QueryResponse["bounds"];
}

function MeasureRow({
  measure,
  sides,
  values = sides.map(({ row }) => measure.getValue?.(row)),
  bounds,
}: MeasureRowProps) {
  const { label, meaning, unit, better, getValue } = measure;
  const definedValues = values.filter((value) => value != null);
  const highest = Math.max(...definedValues);
  const texts = values.map((value) => formatValue(unit, value));
  const best =
    better && definedValues.length > 1
      ? formatValue(unit, better === "lower" ? Math.min(...definedValues) : highest)
      : null;
  const bestIndex = texts.filter((text) => text === best).length === 1 ? texts.indexOf(best ?? "") : -1;
  const bound = bounds && measure.getBound?.(bounds);
  return (
    <tr className="border-t">
      <th scope="row" className={clsx(NAME_CELL, "h-9 font-normal sm:whitespace-nowrap")}>
        <Term meaning={meaning}>{label}</Term>
      </th>
      {sides.map((side, index) => (
        <td key={side.value} className="px-3 last:pr-4">
          <span className="flex items-center gap-2.5">
            <span
              className={clsx(
                "w-17 shrink-0 whitespace-nowrap text-right tabular-nums",
                index === bestIndex && "font-semibold",
              )}
            >
              {formatBounded(bound, unit, values[index])}
              {getValue && side.before && <PreviousValue>{formatValue(unit, getValue(side.before))}</PreviousValue>}
            </span>
            <span className="h-1.5 max-w-40 grow max-md:hidden">
              <span
                className="block h-full rounded-full opacity-70"
                style={{ background: side.color, width: `${((values[index] ?? 0) / (highest || 1)) * 100}%` }}
              />
            </span>
            <span className="flex w-10 shrink-0">{index === bestIndex && <Badge tone="accent">Best</Badge>}</span>
          </span>
        </td>
      ))}
    </tr>
  );
}

function Section({ title, span, children }: { title: string; span: number; children: ReactNode }) {
  return (
    <tbody>
      <tr className="border-t bg-canvas">
        <th scope="rowgroup" colSpan={span} className="h-7 text-left font-medium text-muted text-xs">
          <span className="sticky left-0 px-4">{title}</span>
        </th>
      </tr>
      {children}
    </tbody>
  );
}

export function ComparisonTable({ sides, bounds }: { sides: ComparisonSide[]; bounds: QueryResponse["bounds"] }) {
  const span = sides.length + 1;
  return (
    <div className="relative overflow-x-auto">
      <table aria-label="Comparison" className="w-full table-fixed" style={{ minWidth: `${span * 9}rem` }}>
        <thead>
          <tr>
            <th scope="col" className={clsx(NAME_CELL, "w-30 sm:w-48")}>
              <span className="sr-only">Measure</span>
            </th>
            {sides.map(({ value, color, href }) => (
              <th key={value} scope="col" className="h-11 px-3 text-left font-semibold">
                <span className="wrap-anywhere flex items-center gap-2 py-1">
                  <span className="size-2 shrink-0 rounded-xs" style={{ background: color }} />
                  {href ? <Link href={href}>{formatLabel(value)}</Link> : formatLabel(value)}
                </span>
              </th>
            ))}
          </tr>
        </thead>
        <Section title="Load" span={span}>
          <MeasureRow measure={createMeasure("requests")} sides={sides} />
          <MeasureRow measure={UTILISATION} values={sides.map(({ utilisation }) => utilisation)} sides={sides} />
        </Section>
        {Object.entries(COMPARISON_SECTIONS).map(([title, measures]) => (
          <Section key={title} title={title} span={span}>
            {measures.map((measure) => (
              <MeasureRow key={measure.label} measure={measure} sides={sides} bounds={bounds} />
            ))}
          </Section>
        ))}
      </table>
    </div>
  );
}
