import { isDeepStrictEqual } from "node:util";
import { resolveMergedPool } from "#lib/model/index.ts";
import { readPoolHistory, type Store } from "#lib/query/index.ts";
import { listLimitChanges } from "#lib/settings/index.ts";
import { MINUTE, type TimeRange } from "#lib/util/index.ts";
import { RATE_LIMIT_KINDS, type RateLimitKind, type RateLimits } from "./types.ts";

/** A pool's limits over time, ascending. Each entry applies until the next, and the first also to earlier times. */
export type LimitSchedule = readonly { from: number; limits: RateLimits }[];

const NO_LIMITS: RateLimits = {};

/** Returns the same object for as long as the limits are unchanged. */
export const getLimitsAt = (schedule: LimitSchedule, time: number): RateLimits =>
  (schedule.findLast(({ from }) => from <= time) ?? schedule[0])?.limits ?? NO_LIMITS;

/**
 * Returns the candidate schedules of `pool` over `range`. A minute's limit is the latest that was reported, or else the
 * configured one. An edit of a configured limit is either a real change or a correction, so if there was one, the first
 * schedule has the values configured at the time and the second has the current values.
 */
export async function readLimitSchedules(store: Store, pool: string, range: TimeRange): Promise<LimitSchedule[]> {
  const [history, allChanges, { merges }] = await Promise.all([
    readPoolHistory(store, pool, range),
    listLimitChanges(store.sql, range.from),
    store.settings.getSnapshot(),
  ]);
  const changes = allChanges.filter((change) => resolveMergedPool(change.pool, merges) === pool);
  const minutes = history.getMinutesBetween(range.from, range.to);
  const getCurrentLimit = (kind: RateLimitKind) => history.configured[kind]?.value;
  const getPastLimit = (kind: RateLimitKind, time: number) =>
    changes.find(({ ts, previous }) => ts > time && previous?.[kind])?.previous?.[kind] ?? getCurrentLimit(kind);
  const firstReported = Object.fromEntries(
    RATE_LIMIT_KINDS.map((kind) => [kind, minutes.find(({ reported }) => reported[kind])?.reported[kind]?.limit]),
  );

  const [past = [], current = []] = [getPastLimit, getCurrentLimit].map((getConfiguredLimit) => {
    const schedule: LimitSchedule[number][] = [];
    for (const { start, reported } of minutes) {
      const limits: RateLimits = {};
      for (const kind of RATE_LIMIT_KINDS) {
        const limit = reported[kind]?.limit ?? getConfiguredLimit(kind, start + MINUTE / 2) ?? firstReported[kind];
        if (limit != null) limits[kind] = limit;
      }
      if (!isDeepStrictEqual(limits, schedule.at(-1)?.limits)) schedule.push({ from: start, limits });
    }
    return schedule;
  });
  return isDeepStrictEqual(past, current) ? [past] : [past, current];
}
