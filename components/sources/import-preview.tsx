"use client";

import { Notice } from "#components/ui/badge.tsx";
import { Select } from "#components/ui/field.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import type { ImportColumn, ImportPreview } from "#lib/sources/index.ts";
import { describeImportErrors, formatOptionNames } from "#lib/sources/pure.ts";
import { formatCount } from "#lib/util/pure.ts";
import { type ImportChoices, toLabelField } from "./import-options.ts";

interface ColumnChoicesProps {
  preview: ImportPreview;
  choices: ImportChoices["columns"];
  onChoose: (column: string, field: string) => void;
}

/** One row for each column of a CSV file, with the field that is read from it. */
export function ColumnChoices({ preview, choices, onChoose }: ColumnChoicesProps) {
  const columns: Column<ImportColumn>[] = [
    { key: "name", header: "Column", className: "break-all font-medium", cell: ({ name }) => name },
    {
      key: "examples",
      header: "Values",
      secondary: true,
      className: "break-all text-muted",
      cell: ({ examples }) => examples.join(", "),
    },
    {
      key: "field",
      header: "Read as",
      cell(column) {
        const field = (Object.hasOwn(choices, column.name) ? choices[column.name] : column.field) ?? "";
        const fields = new Set([...preview.fields.toSorted(), toLabelField(column), field]);
        return (
          <Select
            aria-label={`Read ${column.name} as`}
            value={field}
            onChange={({ target }) => onChoose(column.name, target.value)}
          >
            <option value="">Not read</option>
            {[...fields].filter(Boolean).map((name) => (
              <option key={name}>{name}</option>
            ))}
          </Select>
        );
      },
    },
  ];
  return (
    <section className="min-w-0">
      <h3 className="mb-1 font-medium text-sm">Columns</h3>
      <div className="-mx-4">
        <Table label="Columns" columns={columns} rows={preview.columns} rowKey={(_, index) => index} />
      </div>
    </section>
  );
}

export function RecordPreview({ preview }: { preview: ImportPreview }) {
  const { records, valid, rejected, truncated, mapping_error, imported_before } = preview;
  const problems = mapping_error ? [formatOptionNames(mapping_error, "page")] : describeImportErrors(preview, "page");
  const columns = [...new Set(records.flatMap(Object.keys))].map(
    (name): Column<ImportPreview["records"][number]> => ({
      key: name,
      header: name,
      className: "whitespace-nowrap",
      numeric: records.some((record) => typeof record[name] === "number"),
      cell: (record) => record[name],
    }),
  );
  return (
    <section className="grid min-w-0 gap-2">
      <h3 className="font-medium text-sm">Preview</h3>
      <div role="status">
        <Notice tone={problems.length > 0 ? "warn" : "neutral"}>
          {!mapping_error && (
            <p>
              {truncated && "At the start of the file: "}
              {formatCount(valid, "record")} can be imported, and {rejected.toLocaleString("en-US")} would be rejected.
              {imported_before && " These records were imported before, and count once."}
            </p>
          )}
          {problems.map((line) => (
            <p key={line}>{line}</p>
          ))}
        </Notice>
      </div>
      {records.length > 0 && (
        <div className="-mx-4 min-w-0">
          <Table label="First records" columns={columns} rows={records} rowKey={(_, index) => index} />
        </div>
      )}
    </section>
  );
}
