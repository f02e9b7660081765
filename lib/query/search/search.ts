import { createSeriesMatcher, type Filter, getFilteredDimensions } from "#lib/model/index.ts";
import {
  type AttemptOutcome,
  type AttemptRow,
  type AttemptSearch,
  buildRecordCursor,
  createRowFilter,
  fetchRecordRows,
  findAttemptsById,
  getAttemptOutcome,
  type SearchResponse,
  scanRollups,
  selectCube,
  selectInTimeRanges,
  toEpochMinute,
  toLoggedAttempt,
} from "#lib/storage/index.ts";
import { ceilTo, DAY, MINUTE } from "#lib/util/index.ts";
import type { Store } from "../store.ts";

/** Records may be dated a little ahead. */
const MAX_CLOCK_SKEW_MS = 11 * MINUTE;
const MAX_LOOKBACK_MS = 400 * DAY;
/** Bounds the work per response when rollups count records that the filter then rejects. */
const MAX_ITERATIONS = 8;

/**
 * Finds the newest minutes in `[from, to)` that together hold `requestedCount` matching attempts, newest first. Rollups
 * narrow the range by day, hour and minute, so a rare match needs no scan of the records in between.
 */
async function findMatchingMinutes(
  store: Store,
  filter: Filter,
  outcome: AttemptOutcome | undefined,
  from: number,
  to: number,
  requestedCount: number,
) {
  const matches = createSeriesMatcher(filter, (await store.settings.getSnapshot()).merges);
  const cube = selectCube(getFilteredDimensions(filter));
  let ranges = [{ start: from, end: to }];
  for (const grain of [1440, 60, 1]) {
    const edges = new Set<number>();
    for (const { start, end } of ranges.toReversed()) {
      edges.add(start);
      for (let edge = ceilTo(start, grain); edge < end; edge += grain) edges.add(edge);
      edges.add(end);
    }
    const { cells, starts } = await scanRollups(store, {
      cube,
      edges: [...edges],
      measures: ["attempts", "throttled", "errors"],
      filter,
      getGroupIndex: (series) => (series.kind === "traffic" && matches(series) ? 0 : -1),
    });
    ranges = [];
    for (let cell = cells.count - 1, matchCount = 0; cell >= 0 && matchCount < requestedCount; cell--) {
      const [attempts = 0, throttled = 0, failed = 0] = (["attempts", "throttled", "errors"] as const).map((name) =>
        cells.getSum(cell, name),
      );
      const count = outcome ? { throttled, failed, succeeded: attempts - throttled - failed }[outcome] : attempts;
      const start = starts[cell] ?? 0;
      if (count <= 0) continue;
      ranges.push({ start, end: Math.min(to, ceilTo(start + 1, grain)) });
      matchCount += count;
    }
    if (ranges.length === 0) break;
  }
  return ranges.map(({ start }) => start);
}

const compareNewestFirst = (a: AttemptRow, b: AttemptRow) => b.record.ts - a.record.ts || b.serial - a.serial;

export async function searchAttempts(store: Store, search: AttemptSearch, now: number): Promise<SearchResponse> {
  const { sql } = store;
  const { q, filter, outcome, limit } = search;
  const { merges, condition, matches } = await createRowFilter(store, filter);
  if (q !== undefined) {
    const rows = (await findAttemptsById(store, q, condition)).filter(matches).sort(compareNewestFirst);
    return { records: rows.map((row) => toLoggedAttempt(row, merges)), next: null };
  }

  const from = Math.max(
    search.from ? Date.parse(search.from) : 0,
    store.cutoffs.retentionCutoff * MINUTE,
    now - MAX_LOOKBACK_MS,
  );
  const to = Math.min(search.to ? Date.parse(search.to) : Infinity, now + MAX_CLOCK_SKEW_MS);
  let [ts = to, serial = 0] = search.cursor?.split("-").map(Number) ?? [];
  if (ts > to) [ts, serial] = [to, 0];
  const outcomeCondition = {
    any: sql`true`,
    succeeded: sql`error is null and status between 200 and 299`,
    throttled: sql`throttle_class is not null`,
    failed: sql`throttle_class is null and (error is not null or partial or status not between 200 and 299)`,
  }[outcome ?? "any"];

  const page: AttemptRow[] = [];
  const buildResponse = (next: string | null) => ({ records: page.map((row) => toLoggedAttempt(row, merges)), next });
  for (let iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
    const requestedCount = limit - page.length;
    const end = toEpochMinute(serial === 0 ? ts - 1 : ts) + 1;
    const minutes =
      ts < from ? [] : await findMatchingMinutes(store, filter, outcome, toEpochMinute(from), end, requestedCount + 1);
    const oldest = minutes.at(-1);
    if (oldest === undefined) return buildResponse(null);
    // Rollups say that the newer minutes hold less than a page, so only the oldest needs a limit of its own.
    const newerRanges = minutes.slice(0, -1).map((minute) => ({ from: minute * MINUTE, to: (minute + 1) * MINUTE }));
    const rowCondition = sql`ts between ${new Date(Math.max(from, oldest * MINUTE))} and ${new Date(ts)}
      and (ts, serial) < (${new Date(ts)}, ${serial}) and ${condition} and ${outcomeCondition}`;
    const orderAndLimit = sql`order by ts desc, serial desc limit ${requestedCount + 1}`;
    const rows = await fetchRecordRows(
      store.dictionary,
      sql`
        (${selectInTimeRanges(sql, newerRanges, rowCondition)} ${orderAndLimit})
        union all (select * from records where ts < ${new Date((oldest + 1) * MINUTE)} and ${rowCondition} ${orderAndLimit}) ${orderAndLimit}`,
    );
    for (const row of rows) {
      const isMatch = matches(row) && (!outcome || getAttemptOutcome(row) === outcome);
      const last = page.at(-1);
      if (isMatch && last && page.length === limit) return buildResponse(buildRecordCursor(last));
      if (isMatch) page.push(row);
      [ts, serial] = [row.record.ts, row.serial];
    }
    if (rows.length <= requestedCount) [ts, serial] = [oldest * MINUTE, 0];
  }
  return buildResponse(`${ts}-${serial}`);
}
