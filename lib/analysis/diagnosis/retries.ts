import { formatIntegerArray } from "#db/arrays.ts";
import { buildRunbookPath, RETRY_ANTIPATTERNS, type RetryAntipattern } from "#lib/model/index.ts";
import { querySchema, runQuery, type Store } from "#lib/query/index.ts";
import { createRowFilter, fetchRecordRows } from "#lib/storage/index.ts";
import { formatIsoTime, MINUTE, sumBy, type TimeRange } from "#lib/util/index.ts";
import { getAttemptEndTime, groupLoggedRequests, type LoggedRequest } from "./requests.ts";
import type { RetryFinding } from "./types.ts";

/** Sample size for each of broken streams and second attempts. */
const MAX_CANDIDATES = 100;
/** Candidates are drawn from this many attempts at the start of the range. */
const MAX_EXAMINED_ATTEMPTS = 5000;
const MAX_ROWS = 2000;
/** A candidate's other attempts are searched for this far outside the range. */
const SEARCH_MARGIN_MS = 15 * MINUTE;
/** An equal-sized request of the same task within this long after a failure counts as a resend. */
const RESEND_WINDOW_MS = MINUTE;

/** The requests around a sample of broken streams and retries, with the others of their tasks. */
async function readCandidateRequests(store: Store, pool: string, { from, to }: TimeRange) {
  const { sql } = store;
  const { condition, matches } = await createRowFilter(store, { pool: [pool] });
  const selectCandidates = (predicate: ReturnType<typeof sql>) => sql`
    select request_key, task_key from examined where ${predicate} and request_key is not null limit ${MAX_CANDIDATES}`;
  const candidateKeys = await sql<{ request_key: number; task_key: number | null }[]>`
    with examined as (
      select request_key::float8, task_key::float8, partial, attempt from records
      where ts >= ${new Date(from)} and ts < ${new Date(to)} and ${condition} order by ts limit ${MAX_EXAMINED_ATTEMPTS}
    ) (${selectCandidates(sql`partial`)}) union all (${selectCandidates(sql`attempt = 2`)})`;
  if (candidateKeys.length === 0) return { requests: [], truncated: false };

  // One index lookup per key: with all keys in one predicate, the planner scans the whole range by time.
  const selectByKeys = (column: "request_key" | "task_key", keys: number[]) => sql`
    select candidate.* from unnest(${formatIntegerArray([...new Set(keys)])}::text::int8[]) as requested_key, lateral (
      select * from records where ${sql(column)} = requested_key
        and ts >= ${new Date(from - SEARCH_MARGIN_MS)} and ts < ${new Date(to + SEARCH_MARGIN_MS)} order by serial
    ) candidate`;
  const taskKeys = candidateKeys.flatMap(({ task_key }) => task_key ?? []);
  const requestKeys = candidateKeys.flatMap(({ request_key, task_key }) => (task_key === null ? request_key : []));
  const query = sql`
    (${selectByKeys("task_key", taskKeys)}) union all (${selectByKeys("request_key", requestKeys)}) order by ts limit ${MAX_ROWS}`;
  const rows = (await fetchRecordRows(store.dictionary, query)).filter(matches);
  const candidateCount = rows.filter(({ record }) => record.partial || record.attempt === 2).length;
  return {
    requests: groupLoggedRequests(rows),
    truncated: candidateCount >= MAX_CANDIDATES || rows.length >= MAX_ROWS,
  };
}

/** Requests that failed and were sent again under a new id. */
function findResentRequests(requests: readonly LoggedRequest[]): LoggedRequest[] {
  const inTasks = requests.filter(({ first }) => first.task_id !== null);
  const tasks = Map.groupBy(inTasks, ({ first }) => `${first.labels.tenant}\0${first.task_id}`);
  return [...tasks.values()].flatMap((task) =>
    task.filter(({ success, first, last }) => {
      const size = first.estimated_tokens ?? first.input_tokens;
      const isRepeat = ({ first: next }: LoggedRequest) =>
        next.ts > last.ts &&
        next.ts >= getAttemptEndTime(last) &&
        next.ts < getAttemptEndTime(last) + RESEND_WINDOW_MS &&
        (next.estimated_tokens ?? next.input_tokens) === size;
      return !success && size !== null && task.some(isRepeat);
    }),
  );
}

/** An SDK restarts its attempt numbers at 1 each time the application calls it. */
const restartsNumbering = ({ attempts }: LoggedRequest) =>
  attempts.some(({ attempt }, index) => attempt === 1 && (attempts[index - 1]?.attempt ?? 0) > 1);

/** Returns the retry faults found in `pool` over `range`. */
export async function findRetryFaults(
  store: Store,
  pool: string,
  range: TimeRange,
  now: number,
): Promise<RetryFinding[]> {
  const query = querySchema.parse({
    metrics: ["attempts", "early_retries", "futile_retries"],
    from: formatIsoTime(range.from),
    to: formatIsoTime(range.to),
    filter: { pool: [pool] },
  });
  const [{ rows, bounds }, { requests, truncated }] = await Promise.all([
    runQuery(store, query, now),
    readCandidateRequests(store, pool, range),
  ]);
  const sampled = truncated || (rows[0]?.attempts ?? 0) > MAX_EXAMINED_ATTEMPTS;
  const resentRequests = findResentRequests(requests);
  const replays = sumBy(requests, ({ attempts }) => attempts.slice(0, -1).filter(({ partial }) => partial).length);
  const counts: [RetryAntipattern, number, boolean][] = [
    ["early", rows[0]?.early_retries ?? 0, "early_retries" in bounds],
    ["futile", rows[0]?.futile_retries ?? 0, "futile_retries" in bounds],
    [
      "stacked",
      requests.filter(restartsNumbering).length + resentRequests.filter(({ attempts }) => attempts.length > 1).length,
      sampled,
    ],
    ["replayed", replays + resentRequests.filter(({ last }) => last.partial).length, sampled],
  ];
  return counts.flatMap(([fault, count, at_least]) =>
    count > 0
      ? { fault, ...RETRY_ANTIPATTERNS[fault], count, at_least, runbook: buildRunbookPath(RETRY_ANTIPATTERNS[fault]) }
      : [],
  );
}
