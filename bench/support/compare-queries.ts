import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { formatIsoTime, MINUTE, parseDuration, SECOND } from "#lib/util/time.ts";
import { openClickHouse } from "./clickhouse.ts";
import type { BenchmarkHistory } from "./history.ts";
import { measureMedianMs, printTable } from "./measure.ts";

/** Each range with the step that a chart of it would have. */
const RANGES = { "1h": "1m", "24h": "15m", "7d": "1h", "30d": "6h" };
/** Lets the JIT compiler optimise the query path, as on a server that has been running. */
const WARM_UP_MS = 600;

export const SIGNALS = [
  "attempts",
  "throttle_rate",
  "retry_amplification",
  "oldest_queue_age_ms",
  "final_failure_rate",
];
/** The cheapest SQL for each metric: it trusts `attempt` and `final`, where Loadline links a request's attempts. */
const SQL: Record<string, string> = {
  attempts: "count()",
  throttle_rate: "countIf(status = 429) / count()",
  retry_amplification: "count() / countIf(attempt = 1)",
  oldest_queue_age_ms: "max(queue_delay_ms)",
  final_failure_rate: "countIf(final and status != 200) / countIf(final)",
  tpm: "sum(input_tokens + output_tokens)",
  latency_p50_ms: "quantilesTimingIf(0.5, 0.95, 0.99)(latency_ms, status = 200)[1]",
  latency_p95_ms: "quantilesTimingIf(0.5, 0.95, 0.99)(latency_ms, status = 200)[2]",
  latency_p99_ms: "quantilesTimingIf(0.5, 0.95, 0.99)(latency_ms, status = 200)[3]",
};

export interface BenchmarkQuery {
  metrics: string[];
  group_by?: string[];
  filter?: Record<string, string[]>;
  /** Otherwise it is a series. */
  limit?: number;
  /** Overrides the step of each range. */
  step?: string;
}

const toColumnName = (dimension: string) => dimension.replace("labels.", "");

function buildSql(
  { metrics, group_by = [], filter = {}, limit }: BenchmarkQuery,
  from: number,
  to: number,
  step: number,
) {
  const keys = [
    ...(limit ? [] : [`toStartOfInterval(ts, interval ${step / SECOND} second)`]),
    ...group_by.map(toColumnName),
  ];
  const where = [`ts >= ${from / SECOND}`, `ts < ${to / SECOND}`];
  for (const [label, [value]] of Object.entries(filter)) where.push(`${toColumnName(label)} = '${value}'`);
  return `select ${[...keys, ...metrics.map((name) => `${SQL[name]} as ${name}`)]} from attempts
    where ${where.join(" and ")} group by ${keys} order by ${limit ? `attempts desc limit ${limit}` : keys}`;
}

const sumAttempts = (rows: Record<string, unknown>[]) => rows.reduce((sum, row) => sum + Number(row.attempts), 0);

/** Prints the time of each of `queries` over HTTP, beside that of ClickHouse on the raw rows. */
export async function compareQueries(
  { instance, attempts, to: end, directory, csv }: BenchmarkHistory,
  queries: Record<string, BenchmarkQuery>,
): Promise<void> {
  const clickhouse = openClickHouse(join(directory, "clickhouse"), csv);
  // Loading it blocks this process, which must then see that idle connections were closed meanwhile.
  await sleep(100);
  const rows = [];
  for (const [name, query] of Object.entries(queries).filter(([name]) => name.match(process.env.ONLY ?? ""))) {
    const row: Record<string, string> = { Query: name };
    for (const [range, defaultStep] of Object.entries(RANGES)) {
      const { step = defaultStep } = query;
      // Each run queries a different range that is not hour-aligned, like a live dashboard's.
      const getTimeRange = (run: number) => [end - run * MINUTE - parseDuration(range)!, end - run * MINUTE] as const;
      const queryLoadline = async (run: number) => {
        const [from, to] = getTimeRange(run).map(formatIsoTime);
        const shape = query.limit ? { order_by: "-attempts" } : { step };
        return (await instance.query({ ...query, ...shape, from, to })).rows;
      };
      const queryClickHouse = (run: number) =>
        clickhouse.query(buildSql(query, ...getTimeRange(run), parseDuration(step)!));
      const startedAt = performance.now();
      const firstRows = await queryLoadline(0);
      const firstMs = performance.now() - startedAt;
      if (sumAttempts(firstRows) !== sumAttempts(queryClickHouse(0)))
        throw new Error(`${name}, ${range}: the results differ.`);
      for (let run = 0; performance.now() - startedAt < WARM_UP_MS; run++) await queryLoadline(run % 60);
      const [loadline, reference] = [
        await measureMedianMs(queryLoadline, 15, 0),
        await measureMedianMs(queryClickHouse, 7, 0),
      ];
      const ratio = `${(reference / loadline).toFixed(1)}×`;
      row[range] = `${loadline.toFixed(1)} (${firstMs.toFixed(0)}) / ${reference.toFixed(1)} = ${ratio}`;
    }
    rows.push(row);
  }
  clickhouse.close();
  printTable(
    `Milliseconds for Loadline (its first run, with uncached blocks) / ClickHouse, at ${attempts.toLocaleString("en")} attempts`,
    rows,
  );
}
