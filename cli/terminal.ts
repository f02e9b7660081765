import { styleText } from "node:util";

/** An option parser for values given with commas between, or by repeating the option. */
export const parseCommaList = (text: string, previous: string[] = []) => [
  ...previous,
  ...text.split(",").map((item) => item.trim()),
];

/** Replaces control characters with spaces, so that user-supplied `text` cannot move the cursor or start a line. */
export const replaceControlCharacters = (text: string) => text.replace(/\p{Cc}/gu, " ");

export function printLine(line: string, color?: "red" | "green" | "bold"): void {
  const text = replaceControlCharacters(line);
  console.log(color && process.stdout.isTTY && process.stdout.hasColors() ? styleText(color, text) : text);
}

/** Prints the named fields of each row in aligned columns. */
export function printRows<Row>(rows: readonly Row[], fields: readonly (keyof Row & string)[]): void {
  const formatCell = (value: unknown) => replaceControlCharacters(String(value ?? "-"));
  const lines = [
    fields.map((field) => field.toUpperCase()),
    ...rows.map((row) => fields.map((field) => formatCell(row[field]))),
  ];
  const widths = fields.map((_, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0)));
  for (const line of lines) {
    console.log(
      line
        .map((text, column) => text.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    );
  }
}
