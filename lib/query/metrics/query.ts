import { type Dimension, getFilteredDimensions } from "#lib/model/index.ts";
import {
  DAY,
  floorTo,
  formatCount,
  formatIsoTime,
  HOUR,
  MINUTE,
  parseDuration,
  selectTop,
  UserError,
} from "#lib/util/index.ts";
import type { HeadroomMetric } from "../headroom/history.ts";
import type { Store } from "../store.ts";
import { alignEdges, listRangeWarnings } from "./align-edges.ts";
import { findBounds } from "./bounds.ts";
import { METRICS, type MetricName } from "./catalogue.ts";
import { listOverflowWarnings } from "./overflow-warnings.ts";
import type { Query, QueryResponse, QueryRow } from "./query-schema.ts";
import { usesQueueSamples } from "./requirements.ts";
import { calculateStepEdges } from "./steps.ts";
import { type GroupTimeline, readTimeline } from "./timeline.ts";

const MAX_STEPS = 100_000;
/** Rows × columns. */
const MAX_CELLS = 5_000_000;
const MAX_DAYS = 3660;
const MAX_YEAR = 2199;

type QueryRange = Pick<Query, "from" | "to" | "step" | "timezone">;

/** A range's edges in epoch milliseconds: its two ends, and the boundaries of its steps if it has any. */
export function calculateQueryEdges({ from, to, step, timezone }: QueryRange): number[] {
  const start = floorTo(Date.parse(from), MINUTE);
  const end = floorTo(Date.parse(to), MINUTE);
  if (end <= start)
    throw new UserError(
      `to must be at least a minute after from, once both are rounded down to the minute (from=${from}, to=${to}).`,
    );
  if (start < 0) throw new UserError("from must not be before 1970.");
  if (new Date(end).getUTCFullYear() > MAX_YEAR) throw new UserError(`to must not be after the year ${MAX_YEAR}.`);
  if (end - start > MAX_DAYS * DAY && step)
    throw new UserError(`A range with a step can be at most ${MAX_DAYS} days long.`);
  const stepMs = step && parseDuration(step);
  if (!stepMs) return [start, end];
  if ((end - start) / stepMs > MAX_STEPS) {
    throw new UserError(`The range has more than ${MAX_STEPS} steps of ${step}. Use a longer step or a shorter range.`);
  }
  return calculateStepEdges(start, end, stepMs, timezone);
}

/** Ends a range that is open-ended in effect, such as one up to the year 9999, after the newest possible record. */
function limitRangeEnd(query: Query, now: number): Query {
  const isOpenEnded = Date.parse(query.to) > now + MAX_DAYS * DAY && Date.parse(query.from) < now;
  return isOpenEnded ? { ...query, to: formatIsoTime(floorTo(now + 2 * HOUR, HOUR)) } : query;
}

type Ordering = { sign: number } & ({ metric: MetricName } | { dimension: Dimension });

function parseOrdering({ order_by, group_by, limit }: Query): Ordering | null {
  if (order_by === undefined) return limit === undefined ? null : { metric: "attempts", sign: -1 };
  const sign = order_by.startsWith("-") ? -1 : 1;
  const name = order_by.replace(/^-/, "");
  if (Object.hasOwn(METRICS, name)) return { metric: name as MetricName, sign };
  const dimension = group_by.find((grouped) => grouped === name);
  if (dimension) return { dimension, sign };
  throw new UserError(`order_by: ${JSON.stringify(name)} is neither a metric nor one of group_by.`);
}

/** Unknown sorts last in both directions. */
function compareNullsLast(a: string | number | null | undefined, b: typeof a, sign: number): number {
  if (a === b) return 0;
  if (a === null || a === undefined) return 1;
  if (b === null || b === undefined) return -1;
  return a < b ? -sign : sign;
}

/** Returns the number of cells in the response to `query`, or throws if it exceeds `MAX_CELLS`. */
function countCells({ metrics, group_by, step }: Query, groupCount: number, stepCount: number): number {
  const columnCount = metrics.length + group_by.length + (step ? 1 : 0);
  const cellCount = groupCount * stepCount * columnCount;
  if (cellCount <= MAX_CELLS) return cellCount;
  const factors = [
    formatCount(groupCount, "group"),
    formatCount(stepCount, "step"),
    formatCount(columnCount, "column"),
  ];
  throw new UserError(
    `${factors.join(" × ")} are more than ${formatCount(MAX_CELLS, "cell")}. Set a limit or a filter, or use a longer step or fewer metrics.`,
  );
}

/** Rejects a query whose response would be too large. It only counts the groups, which reads the coarsest tiers. */
export async function checkQuerySize(store: Store, query: Query, now: number): Promise<void> {
  const stepCount = calculateQueryEdges(limitRangeEnd(query, now)).length - 1;
  if (stepCount === 1) return;
  const metrics: MetricName[] = [query.metrics.find(usesQueueSamples) ?? "attempts"];
  const { groups } = await prepareQuery(
    store,
    { ...query, metrics, step: undefined, order_by: undefined, limit: 1 },
    now,
  );
  countCells(query, Math.min(groups, query.limit ?? Infinity), stepCount);
}

/** A response whose rows are computed as they are iterated, once. */
export type PreparedQuery = Omit<QueryResponse, "rows"> & { rows: Iterable<QueryRow> };

export async function runQuery(store: Store, query: Query, now: number): Promise<QueryResponse> {
  const prepared = await prepareQuery(store, query, now);
  return { ...prepared, rows: [...prepared.rows] };
}

export async function prepareQuery(store: Store, query: Query, now: number): Promise<PreparedQuery> {
  const { metrics, group_by, filter, step, limit } = query;
  const dimensions = [...group_by, ...getFilteredDimensions(filter)];
  const withHeadroom = metrics.some((name) => METRICS[name].subject === "pool");
  const requestedEdges = calculateQueryEdges(limitRangeEnd(query, now));
  const edges = await alignEdges(store, requestedEdges, withHeadroom ? [...dimensions, "pool"] : dimensions);
  const [from = 0, to = 0] = [edges[0], edges.at(-1)];

  const ordering = parseOrdering(query);
  const orderingMetrics = ordering && "metric" in ordering && query.order_by ? [ordering.metric] : [];
  const timeline = await readTimeline(
    store,
    { metrics: [...metrics, ...orderingMetrics], edges, group_by, filter },
    now,
  );

  // Every step shows the pools that the group used anywhere in the range, so the worst step is the range's value.
  const evaluateMetric = (group: GroupTimeline, name: MetricName, start: number, end: number) =>
    METRICS[name].subject === "pool"
      ? group.getHeadroom(name as HeadroomMetric, start, end, from, to)
      : group.getValue(name, start, end);
  const sortableGroups = timeline.groups.map((group) => {
    const key =
      ordering &&
      ("metric" in ordering ? evaluateMetric(group, ordering.metric, from, to) : group.labels[ordering.dimension]);
    return { group, key };
  });
  const groups = selectTop(sortableGroups, limit ?? Infinity, (a, b) => {
    let order = compareNullsLast(a.key, b.key, ordering?.sign ?? 1);
    for (const name of group_by) order ||= compareNullsLast(a.group.labels[name], b.group.labels[name], 1);
    return order;
  }).map(({ group }) => group);
  const cellCount = countCells(query, groups.length, edges.length - 1);
  store.checkReadSize?.(0, cellCount);

  function* generateRows(): Generator<QueryRow> {
    // Copying a row that has all of its fields is several times faster than adding them one by one.
    const emptyFields = Object.fromEntries(metrics.map((name) => [name, null]));
    const templates = groups.map(({ labels }): QueryRow => ({ ...(step && { ts: "" }), ...labels, ...emptyFields }));
    for (let index = 1; index < edges.length; index++) {
      const [start, end] = [edges[index - 1]!, edges[index]!];
      const ts = step && formatIsoTime(start);
      for (let groupIndex = 0; groupIndex < groups.length; groupIndex++) {
        const row = { ...templates[groupIndex]! };
        if (ts) row.ts = ts;
        for (const name of metrics) row[name] = evaluateMetric(groups[groupIndex]!, name, start, end);
        yield row;
      }
    }
  }

  const lag = groups.reduce((longest, group) => Math.max(longest, group.lag_ms), 0);
  return {
    rows: generateRows(),
    from: formatIsoTime(from),
    to: formatIsoTime(to),
    groups: timeline.groups.length,
    provisional_from: formatIsoTime(floorTo(now - lag, MINUTE)),
    ...findBounds(metrics, groups, from, to),
    warnings: [
      ...listRangeWarnings(requestedEdges, edges),
      ...(await listOverflowWarnings(store, { ...query, edges }, timeline.groups)),
    ],
  };
}
