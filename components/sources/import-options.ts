import type { ImportColumn } from "#lib/sources/index.ts";

/** The upload form's values. */
export interface ImportChoices {
  /** The field chosen for a CSV column, by the column's name; `""` if it is not read. */
  columns: Readonly<Record<string, string>>;
  /** `field=path` lines, for JSON. */
  map: string;
  set: string;
  encoding: string;
  timezone: string;
  date_order: string;
  decimal: string;
  shift_to_now: boolean;
}

export const DEFAULT_IMPORT_CHOICES: ImportChoices = {
  columns: {},
  map: "",
  set: "",
  encoding: "utf-8",
  timezone: "",
  date_order: "",
  decimal: "",
  shift_to_now: false,
};

/** Assigns `field` to `column`. A column that was chosen for that field before is no longer read. */
export function chooseColumnField(
  columns: ImportChoices["columns"],
  column: string,
  field: string,
): ImportChoices["columns"] {
  const others = Object.entries(columns).map(([name, chosen]) => [name, chosen === field ? "" : chosen]);
  return { ...Object.fromEntries(others), [column]: field };
}

/** A label name from a column's name. */
export const toLabelField = ({ name }: ImportColumn) =>
  `labels.${
    name
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "_")
      .replace(/^[_\d]+|_$/g, "") || "label"
  }`;

export function buildImportQuery(file: File, { columns, shift_to_now, ...choices }: ImportChoices): string {
  const query = new URLSearchParams({ name: file.name.slice(0, 255), shift_to_now: String(shift_to_now) });
  for (const [name, text] of Object.entries(choices))
    for (const line of text.split("\n")) if (line.trim()) query.append(name, line.trim());
  for (const [column, field] of Object.entries(columns))
    query.append(field ? "map" : "ignore", field ? `${field}=${column}` : column);
  return String(query);
}
