import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import type { TraceArrival } from "#test/lib/alerts/callers/model.ts";

/** Reads a CSV file with the columns TIMESTAMP, ContextTokens and GeneratedTokens. */
export function readTrace(path: string): TraceArrival[] {
  const rows: Record<string, string>[] = parse(readFileSync(path), { columns: true, bom: true });
  const parseTimestamp = (row: Record<string, string>) => Date.parse(`${row.TIMESTAMP!.replace(" ", "T")}Z`);
  return rows.map((row) => ({
    offsetMs: parseTimestamp(row) - parseTimestamp(rows[0]!),
    inputTokens: Number(row.ContextTokens),
    outputTokens: Number(row.GeneratedTokens),
  }));
}
