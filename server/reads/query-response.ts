import { ReadableStream, type WritableStream } from "node:stream/web";
import {
  checkQuerySize,
  formatCsvChunks,
  type PreparedQuery,
  prepareQuery,
  type Query,
  type QueryRow,
  type Store,
} from "#lib/query/index.ts";
import { splitIntoBatches } from "#lib/util/index.ts";

const ROWS_PER_CHUNK = 1000;

export type QueryFormat = "json" | "csv";

function* formatJsonChunks({ rows, ...summary }: PreparedQuery): Generator<string> {
  let prefix = '{"rows":[';
  for (const batch of splitIntoBatches(rows, ROWS_PER_CHUNK)) {
    yield prefix + JSON.stringify(batch).slice(1, -1);
    prefix = ",";
  }
  yield `${prefix === "," ? "" : prefix}],${JSON.stringify(summary).slice(1)}`;
}

/** Rewrites each row's `ts` with the date and UTC offset of `timezone`. */
function* localizeTimestamps(rows: Iterable<QueryRow>, timezone: string): Generator<QueryRow> {
  const formatLocalTime = (ts: string) =>
    Temporal.Instant.from(ts).toZonedDateTimeISO(timezone).toString({ timeZoneName: "never" });
  const localTimes = new Map<string, string>();
  for (const row of rows)
    yield Object.assign(row, { ts: localTimes.getOrInsertComputed(row.ts ?? "", formatLocalTime) });
}

function* formatQueryCsv({ step, group_by, metrics, timezone }: Query, prepared: PreparedQuery): Generator<string> {
  const rows = step && timezone !== "UTC" ? localizeTimestamps(prepared.rows, timezone) : prepared.rows;
  const columns = [...(step ? ["ts"] : []), ...group_by, ...metrics];
  yield* formatCsvChunks(columns, splitIntoBatches(rows, ROWS_PER_CHUNK), prepared.warnings);
}

/** Serialises a response while its rows are computed, so that it is never held whole. */
export const formatQueryResponse = (query: Query, prepared: PreparedQuery, format: QueryFormat): Iterable<string> =>
  format === "json" ? formatJsonChunks(prepared) : formatQueryCsv(query, prepared);

/** Writes the response to a large query to `sink`, at the rate at which `sink` accepts it. */
export async function writeQueryResponse(
  store: Store,
  query: Query,
  format: QueryFormat,
  now: number,
  sink: WritableStream<string>,
): Promise<void> {
  await checkQuerySize(store, query, now);
  const chunks = formatQueryResponse(query, await prepareQuery(store, query, now), format);
  await ReadableStream.from(chunks).pipeTo(sink);
}
