import { type Filter, intersectFilters, type LimitKind } from "#lib/model/index.ts";
import {
  getWorstFirstOrdering,
  type LivePool,
  type Panel,
  POOL_LISTING_TTL_MS,
  type Query,
  type QueryResponse,
  readLivePools,
  runQuery,
  type Store,
} from "#lib/query/index.ts";
import { formatIsoTime, HOUR } from "#lib/util/index.ts";
import { readSloStatus } from "../slos/status.ts";
import type { Objective, SloStatus } from "../slos/types.ts";

/** The range and filter that a dashboard's panels share. */
export type PanelScope = Pick<Query, "from" | "to" | "timezone" | "filter"> & { step: string };

export type PoolHeadroom = Pick<LivePool, "pool" | "headroom" | "blocked" | "silent"> & { kind: LimitKind | null };

export interface MetricsPanelData extends QueryResponse, Pick<Query, "metrics" | "group_by"> {
  type: "timeseries" | "stat" | "table";
  step: string;
  /** The number of groups in `rows`. */
  shown_groups: number;
  style: "line" | "bar";
}

/** What a panel draws. A display link receives it, so it must contain no filter and no other traffic's labels. */
export type PanelData =
  | MetricsPanelData
  | { type: "headroom"; pools: PoolHeadroom[]; groups: number }
  | ({ type: "slo" } & SloStatus & Pick<Objective, "target" | "window">);

/** Returns the pools that served traffic matching `filter` within `POOL_LISTING_TTL_MS`. */
export async function findUsedPools(store: Store, filter: Filter, now: number): Promise<Set<string>> {
  const range = { from: formatIsoTime(now - POOL_LISTING_TTL_MS), to: formatIsoTime(now + HOUR), timezone: "UTC" };
  const { rows } = await runQuery(store, { metrics: ["attempts"], group_by: ["pool"], filter, ...range }, now);
  return new Set(rows.flatMap(({ pool }) => pool ?? []));
}

function toPoolHeadroom({ pool, headroom, blocked, silent, gauges }: LivePool): PoolHeadroom {
  const [kind] =
    Object.entries(gauges ?? {}).find(([, gauge]) => headroom !== null && gauge.headroom === headroom) ?? [];
  return { pool, headroom, blocked, silent, kind: (kind as LimitKind | undefined) ?? null };
}

/** A panel whose SLO, if it has one, has been loaded. */
export type ResolvedPanel =
  Exclude<Panel, { type: "slo" }> | (Extract<Panel, { type: "slo" }> & { objective: Objective });

/** Headroom is current and an SLO has its own window, so those panels use only the filter of `scope`. */
export async function readPanelData(
  store: Store,
  panel: ResolvedPanel,
  scope: PanelScope,
  now: number,
): Promise<PanelData> {
  const filter = intersectFilters(scope.filter, panel.filter);
  if (panel.type === "slo") {
    const objective = { ...panel.objective, filter: intersectFilters(panel.objective.filter, filter) };
    const status = await readSloStatus(store, objective, now, { limit: panel.limit });
    return { type: "slo", target: objective.target, window: objective.window, ...status };
  }
  if (panel.type === "headroom") {
    const usedPools = Object.keys(filter).length > 0 ? await findUsedPools(store, filter, now) : undefined;
    const pools = await readLivePools(store, now, usedPools);
    return { type: "headroom", pools: pools.slice(0, panel.limit).map(toPoolHeadroom), groups: pools.length };
  }
  const { type, metrics } = panel;
  const { group_by, limit } = type === "stat" ? { group_by: [], limit: 1 } : panel;
  const step = type === "timeseries" ? scope.step : undefined;
  const order_by = group_by[0] && metrics[0] && getWorstFirstOrdering(metrics[0]);
  const response = await runQuery(store, { ...scope, metrics, group_by, filter, step, order_by, limit }, now);
  return {
    ...response,
    type,
    metrics,
    group_by,
    step: scope.step,
    shown_groups: Math.min(limit, response.groups),
    style: panel.type === "timeseries" ? panel.style : "line",
  };
}
