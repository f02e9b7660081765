import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Sql } from "postgres";
import type { BenchmarkAttempt } from "./workload.ts";

const COLUMNS = {
  ts: "timestamptz",
  provider: "text",
  account: "text",
  model: "text",
  tenant: "text",
  route: "text",
  workload: "text",
  provider_request_id: "text",
  request_id: "text",
  task_id: "text",
  attempt: "int2",
  final: "bool",
  status: "int2",
  estimated_tokens: "int4",
  max_tokens: "int4",
  input_tokens: "int4",
  output_tokens: "int4",
  queue_delay_ms: "int4",
  retry_delay_ms: "int4",
  latency_ms: "int4",
} satisfies Partial<Record<keyof BenchmarkAttempt, string>>;

const NAMES = Object.keys(COLUMNS) as (keyof typeof COLUMNS)[];

/**
 * The reference for ingest: the attempts in one ordinary table with five indexes, and no headers, errors or rollups.
 * Text is compared bytewise, which is the fastest collation.
 */
export async function createPlainTable(sql: Sql): Promise<void> {
  await sql.unsafe(`
    create table plain (${NAMES.map((name) => `${name} ${COLUMNS[name].replace("text", 'text collate "C"')}`).join(", ")});
    create index on plain (ts);
    create index on plain (tenant, ts);
    create unique index on plain (provider, provider_request_id);
    create index on plain (request_id);
    create index on plain (task_id)`);
}

/** Encodes `attempts` in COPY's text format. No value of the workload needs escaping. */
export const toCopyText = (attempts: readonly BenchmarkAttempt[]) =>
  Buffer.from(attempts.map((attempt) => `${NAMES.map((name) => attempt[name] ?? "\\N").join("\t")}\n`).join(""));

export async function copyPlain(sql: Sql, file: Buffer): Promise<void> {
  await pipeline(Readable.from([file]), await sql`copy plain from stdin`.writable());
}

const INSERT = `insert into plain values (${NAMES.map((_, index) => `$${index + 1}`).join(", ")})`;

export const insertPlain = (sql: Sql, attempt: BenchmarkAttempt) =>
  sql.unsafe(
    INSERT,
    NAMES.map((name) => attempt[name] ?? null),
    { prepare: true },
  );
