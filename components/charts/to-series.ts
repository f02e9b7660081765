import { getStepStarts, type PageRange } from "#components/view/range.ts";
import { METRICS, type MetricName, type QueryResponse, type QueryRow } from "#lib/query/pure.ts";

const EMPTY_AGGREGATE = { minutes: 1, sum: () => 0, highest: () => null, percentile: () => null };

/** The value of a metric with no records: 0 for a count, `null` for a ratio. */
export function getEmptyValue(name: MetricName): number | null {
  const metric = METRICS[name];
  return "formula" in metric ? metric.formula(EMPTY_AGGREGATE) : null;
}

/** Prefers the timestamps in `response` to `stepMs`: beyond raw retention, steps are coarser than requested. */
export function buildTimeAxis(response: QueryResponse, { stepMs, timeZone }: Pick<PageRange, "stepMs" | "timeZone">) {
  const to = Date.parse(response.to);
  const responseTimes = [...new Set(response.rows.flatMap(({ ts }) => ts ?? []))].map(Date.parse);
  return {
    times: responseTimes.length ? responseTimes : getStepStarts(Date.parse(response.from), to, stepMs, timeZone),
    to,
    provisionalFrom: Date.parse(response.provisional_from),
  };
}

/** The value of `metric` at each of `times`, for the rows of one group. Steps after `now` are `null`. */
export function getStepValues(
  rows: QueryRow[],
  metric: MetricName,
  times: number[],
  now = Date.now(),
): (number | null)[] {
  const byStart = new Map(rows.map((row) => [Date.parse(row.ts ?? ""), row[metric] ?? null]));
  const emptyValue = getEmptyValue(metric);
  return times.map((time) => (time > now ? null : byStart.has(time) ? (byStart.get(time) ?? null) : emptyValue));
}

/** The rows of each group, in the order in which the groups first appear. */
export const groupRows = (rows: QueryRow[], getGroupKey: (row: QueryRow) => string | null | undefined) =>
  Map.groupBy(rows, (row) => getGroupKey(row) ?? null);
