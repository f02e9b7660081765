import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { PACKAGE_ROOT } from "#lib/util/package-root.ts";
import type { BenchmarkAttempt } from "./workload.ts";

const LABEL = "LowCardinality(String)";
const COLUMNS = {
  ts: "DateTime64(3, 'UTC')",
  provider: LABEL,
  account: LABEL,
  model: LABEL,
  tenant: LABEL,
  route: LABEL,
  workload: LABEL,
  environment: LABEL,
  service: LABEL,
  attempt: "UInt8",
  final: "Bool",
  status: "UInt16",
  input_tokens: "UInt32",
  output_tokens: "UInt32",
  queue_delay_ms: "UInt32",
  latency_ms: "UInt32",
} satisfies Partial<Record<keyof BenchmarkAttempt | "environment" | "service", string>>;
const NAMES = Object.keys(COLUMNS) as (keyof typeof COLUMNS)[];
const STRUCTURE = NAMES.map((name) => `${name} ${COLUMNS[name]}`).join(", ");

export const toClickHouseCsv = (attempts: readonly BenchmarkAttempt[]) =>
  attempts
    .map(
      (attempt) =>
        `${NAMES.map((name) => attempt.labels?.[name] ?? attempt[name as keyof BenchmarkAttempt] ?? 0).join(",")}\n`,
    )
    .join("");

/** Half a gigabyte that only this benchmark needs, so it is fetched on first use. */
function loadChdb() {
  const directory = join(PACKAGE_ROOT, "node_modules/.cache/chdb");
  if (!existsSync(join(directory, "node_modules/chdb"))) {
    execFileSync("npm", ["install", "--prefix", directory, "--no-save", "chdb@3.4.0"], { stdio: ["ignore", 2, 2] });
  }
  return createRequire(join(directory, "index.js"))("chdb");
}

/** ClickHouse in this process, with the raw attempts of a CSV file in one merged table ordered by time. */
export function openClickHouse(directory: string, csv: string) {
  const isNew = !existsSync(directory);
  const session = new (loadChdb().Session)(directory);
  const query = (sql: string): Record<string, unknown>[] => JSON.parse(session.query(sql, "JSON") || "{}").data;
  if (isNew) {
    query(`create table attempts (${STRUCTURE}) engine = MergeTree order by ts`);
    query(
      `insert into attempts select * from file('${csv}', CSV, $$${STRUCTURE}$$) settings date_time_input_format = 'best_effort'`,
    );
    query("optimize table attempts final");
  }
  return { query, close: () => session.close() };
}
