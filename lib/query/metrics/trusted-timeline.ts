import { type Filter, getFilteredDimensions } from "#lib/model/index.ts";
import { type LoadStep, readLoad } from "../headroom/load.ts";
import type { Store } from "../store.ts";
import { readTimeline, type TimelineRequest } from "./timeline.ts";

const BLOCKING_CLASSES = new Set<string | null>(["billing", "daily"]);

/** Returns the blocking classes that `request` is filtered to; `null` if it reads other traffic or reads by tenant. */
function getBlockingClasses({ filter, group_by }: TimelineRequest): readonly (string | null)[] | null {
  const classes = filter.throttle_class;
  const readsTenants = [...group_by, ...getFilteredDimensions(filter)].some((name) => name.startsWith("tenant"));
  return !readsTenants && Array.isArray(classes) && classes.every((name) => BLOCKING_CLASSES.has(name))
    ? classes
    : null;
}

function excludePools(filter: Filter, pools: readonly (string | null)[]): Filter {
  const { pool = { not: [] } } = filter;
  return {
    ...filter,
    pool: Array.isArray(pool) ? pool.filter((name) => !pools.includes(name)) : { not: [...pool.not, ...pools] },
  };
}

/** As `readTimeline`, but a read of blocking errors leaves out the pools in which none of them sets the pool's state. */
export async function readTrustedTimeline(store: Store, request: TimelineRequest, now: number) {
  const timeline = await readTimeline(store, request, now);
  const classes = getBlockingClasses(request);
  if (!classes || timeline.groups.every(({ window }) => !window.hasData())) return timeline;

  const [from = 0, to = 0] = [request.edges[0], request.edges.at(-1)];
  const hasBlock = (responses: LoadStep["latestResponses"] = []) =>
    responses.some(({ throttle_class, ts }) => ts >= from && classes.includes(throttle_class));
  const untrustedPools = [...(await readLoad(store, { from: to, to }))]
    .filter(
      ([, steps]) =>
        steps.some((step) => hasBlock(step.ignoredResponses)) && !steps.some((step) => hasBlock(step.latestResponses)),
    )
    .map(([pool]) => pool);
  if (untrustedPools.length === 0) return timeline;
  return readTimeline(store, { ...request, filter: excludePools(request.filter, untrustedPools) }, now);
}
