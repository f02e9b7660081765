import { z } from "zod";
import { restrictToTenants } from "#lib/auth/index.ts";
import { LIMIT_KINDS, resolveMergedPool } from "#lib/model/index.ts";
import {
  calculateQueryEdges,
  POOL_LISTING_TTL_MS,
  type PoolHistoryResponse,
  querySchema,
  readHourlyHistories,
  readLivePools,
  runQuery,
} from "#lib/query/index.ts";
import { formatIsoTime, HOUR } from "#lib/util/index.ts";
import { poolHistoryResponseSchema, poolsResponseSchema } from "../openapi/metric-responses.ts";
import { defineRoute } from "../route.ts";

export const poolRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/pools",
    summary: "List each pool's headroom over its latest complete 60 seconds, worst first",
    access: "read",
    tenantScoped: true,
    responseSchema: poolsResponseSchema,
    async handler({ services: { store }, principal, now }) {
      if (!principal.tenants) return { pools: await readLivePools(store, now) };
      const range = { from: formatIsoTime(now - POOL_LISTING_TTL_MS), to: formatIsoTime(now + HOUR), timezone: "UTC" };
      const usedPools = await runQuery(
        store,
        { metrics: ["attempts"], group_by: ["pool"], filter: restrictToTenants(principal, {}), ...range },
        now,
      );
      const pools = await readLivePools(store, now, new Set(usedPools.rows.flatMap(({ pool }) => pool ?? [])));
      return { pools: pools.map(({ gauges, shared_with, ...headroom }) => ({ ...headroom, last_seen: null })) };
    },
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/pools/history",
    summary: "Get one pool's limits, load and headroom in the worst minute of each step",
    access: "read",
    body: querySchema.pick({ from: true, to: true, step: true, timezone: true }).extend({ pool: z.string().min(1) }),
    responseSchema: poolHistoryResponseSchema,
    async handler({ services: { store }, body }): Promise<PoolHistoryResponse> {
      const edges = calculateQueryEdges(body);
      const [from = 0, to = 0] = [edges[0], edges.at(-1)];
      const pool = resolveMergedPool(body.pool, (await store.settings.getSnapshot()).merges);
      const history = (await readHourlyHistories(store, edges, new Set([pool]))).get(pool);
      const rows = edges.slice(0, -1).map((start, index) => {
        const gauges = LIMIT_KINDS.map((kind) => [kind, history?.getWorstGauge(kind, start, edges[index + 1] ?? to)]);
        return { ts: formatIsoTime(start), ...Object.fromEntries(gauges) };
      });
      return { rows, from: formatIsoTime(from), to: formatIsoTime(to) };
    },
  }),
];
