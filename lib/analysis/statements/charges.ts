import { type Dimension, type Filter, type GroupLabels, resolveMergedPool } from "#lib/model/index.ts";
import { mergeWarnings, type QueryRow, type QueryWarning, runQuery, type Store } from "#lib/query/index.ts";
import { formatIsoTime, HOUR, MINUTE, sumBy, type TimeRange } from "#lib/util/index.ts";
import type { Commitment } from "./schemas.ts";
import type { Charges, CommitmentUsage } from "./types.ts";

export interface ChargesRequest extends TimeRange {
  group_by: Dimension[];
  filter: Filter;
}

export interface GroupCharges extends Charges {
  labels: GroupLabels;
}

/** A commitment clipped to the requested range, with its pool after merges. */
type ActiveCommitment = Commitment & TimeRange;

/** The rows of a part of the range in which no commitment starts or ends. */
interface Segment extends TimeRange {
  rows: QueryRow[];
  warnings: QueryWarning[];
}

const METRICS = ["attempts", "input_tokens", "output_tokens", "cost_usd", "unpriced_attempts"] as const;

const NO_CHARGES: Charges = { cost_usd: null, provisioned_usd: 0, attempts: 0, tokens: 0, unpriced_attempts: 0 };

const countTokens = (row: QueryRow) => (row.input_tokens ?? 0) + (row.output_tokens ?? 0);
const calculateCost = ({ hourly_usd, from, to }: ActiveCommitment) => (hourly_usd * (to - from)) / HOUR;
const coversRow = ({ pool, from, to }: ActiveCommitment, segment: Segment, row: QueryRow) =>
  row.pool === pool && from <= segment.from && segment.to <= to;
const selectCoveredRows = (commitment: ActiveCommitment, segments: Segment[]) =>
  segments.flatMap((segment) => segment.rows.filter((row) => coversRow(commitment, segment, row)));

async function listActiveCommitments(store: Store, range: TimeRange): Promise<ActiveCommitment[]> {
  const { merges, timezone } = await store.settings.getSnapshot();
  const commitments = await store.sql<Commitment[]>`
    select id, name, pool, hourly_usd, capacity_tpm, starts_on::text, ends_on::text from commitments order by name`;
  const getDayStart = (date: string, days: number) =>
    Temporal.PlainDate.from(date).add({ days }).toZonedDateTime(timezone).epochMilliseconds;
  return commitments
    .map((commitment) => ({
      ...commitment,
      pool: resolveMergedPool(commitment.pool, merges),
      from: Math.max(range.from, getDayStart(commitment.starts_on, 0)),
      to: Math.min(range.to, commitment.ends_on === null ? range.to : getDayStart(commitment.ends_on, 1)),
    }))
    .filter(({ from, to }) => from < to);
}

async function readSegments(store: Store, edges: number[], group_by: Dimension[], filter: Filter, now: number) {
  const { timezone } = await store.settings.getSnapshot();
  const segments: Segment[] = [];
  for (const [index, to] of edges.slice(1).entries()) {
    const from = edges[index] ?? to;
    const range = { from: formatIsoTime(from), to: formatIsoTime(to), timezone };
    const { rows, warnings } = await runQuery(store, { metrics: [...METRICS], ...range, group_by, filter }, now);
    segments.push({ from, to, rows, warnings });
  }
  return segments;
}

/** Commitments that overlap on a pool share its usage in proportion to their capacity. */
function summariseCommitment(
  commitment: ActiveCommitment,
  commitments: ActiveCommitment[],
  poolSegments: Segment[],
): CommitmentUsage {
  const { id, name, pool, capacity_tpm, from, to } = commitment;
  const cost_usd = calculateCost(commitment);
  const sumOwnShare = (getValue: (row: QueryRow) => number) =>
    sumBy(poolSegments, (segment) => {
      const overlapping = commitments.filter((other) => coversRow(other, segment, { pool }));
      const total = sumBy(selectCoveredRows(commitment, [segment]), getValue);
      return total && (total * capacity_tpm) / sumBy(overlapping, (other) => other.capacity_tpm);
    });
  const tokens = sumOwnShare(countTokens);
  const utilisation = tokens / ((to - from) / MINUTE) / capacity_tpm;
  const isPriced = sumOwnShare((row) => row.unpriced_attempts ?? 0) === 0;
  const pay_per_token_usd = isPriced ? sumOwnShare((row) => row.cost_usd ?? 0) : null;
  return {
    ...{ id, name, pool, from: formatIsoTime(from), to: formatIsoTime(to), capacity_tpm, cost_usd, tokens },
    utilisation,
    pay_per_token_usd,
    break_even_utilisation: pay_per_token_usd ? (utilisation * cost_usd) / pay_per_token_usd : null,
  };
}

/**
 * Returns each group's charges. Usage under a commitment is charged its share of the commitment's tokens instead of
 * token prices. An unused commitment is charged to the group without labels, unless there is a filter.
 */
export async function readCharges(store: Store, request: ChargesRequest, now: number) {
  const { group_by, filter } = request;
  const commitments = await listActiveCommitments(store, request);
  const edges = [...new Set([request, ...commitments].flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);
  const pools = commitments.map(({ pool }) => pool);
  const [segments, poolSegments] = await Promise.all([
    readSegments(store, edges, pools.length > 0 ? [...new Set([...group_by, "pool" as const])] : group_by, filter, now),
    pools.length > 0 ? readSegments(store, edges, ["pool"], { pool: pools }, now) : [],
  ]);

  const groups = new Map<string, GroupCharges>();
  const getGroup = (row: QueryRow) => {
    const labels = Object.fromEntries(group_by.map((dimension) => [dimension, row[dimension] ?? null]));
    return groups.getOrInsert(JSON.stringify(labels), { labels, ...NO_CHARGES });
  };
  const addProvisionedCost = (group: GroupCharges, usd: number) => {
    group.cost_usd = (group.cost_usd ?? 0) + usd;
    group.provisioned_usd += usd;
  };
  for (const segment of segments) {
    for (const row of segment.rows) {
      const group = getGroup(row);
      group.attempts += row.attempts ?? 0;
      group.tokens += countTokens(row);
      if (commitments.some((commitment) => coversRow(commitment, segment, row))) continue;
      group.unpriced_attempts += row.unpriced_attempts ?? 0;
      if (row.cost_usd != null) group.cost_usd = (group.cost_usd ?? 0) + row.cost_usd;
    }
  }
  const usages = commitments.map((commitment) => {
    const poolRows = selectCoveredRows(commitment, poolSegments);
    const usage = summariseCommitment(commitment, commitments, poolSegments);
    // Attempts stand in for tokens if the pool's sender reports no usage.
    const getUse = usage.tokens > 0 ? countTokens : (row: QueryRow) => row.attempts ?? 0;
    const totalUse = sumBy(poolRows, getUse);
    for (const row of selectCoveredRows(commitment, segments))
      addProvisionedCost(getGroup(row), (usage.cost_usd * getUse(row)) / totalUse);
    if (totalUse === 0 && Object.keys(filter).length === 0)
      addProvisionedCost(getGroup({ pool: commitment.pool }), usage.cost_usd);
    return usage;
  });
  return { groups, commitments: usages, warnings: mergeWarnings(segments) };
}

/** Returns the charges of all the traffic that matches `filter`. */
export async function readTotalCharges(store: Store, range: TimeRange, filter: Filter, now: number) {
  const { groups, commitments, warnings } = await readCharges(store, { ...range, group_by: [], filter }, now);
  const [{ labels, ...charges } = { labels: {}, ...NO_CHARGES }] = groups.values();
  return { ...charges, commitments, warnings };
}
