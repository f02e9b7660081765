import { forecastBudgets, forecastDailyLimits } from "#lib/analysis/index.ts";
import { getPoolProvider } from "#lib/providers/index.ts";
import { DAY } from "#lib/util/index.ts";
import type { SignalLoader } from "./types.ts";

const calculateShortfall = (exhaustedAt: string | null, mustLastUntil: number) =>
  exhaustedAt === null ? 0 : mustLastUntil - Date.parse(exhaustedAt);

export const loadQuotaSignals: SignalLoader = async (store, _scope, { now }) => {
  const byPool = Map.groupBy(await forecastDailyLimits(store, now), ({ pool }) => pool);
  return [...byPool].map(([pool, limits]) => {
    // A continuously refilling quota has no reset, so it must last for the next day.
    const shortfalls = limits.map(({ exhausted_at, refills, resets_at }) =>
      calculateShortfall(exhausted_at, refills ? now + DAY : Date.parse(resets_at)),
    );
    return { labels: { pool, provider: getPoolProvider(pool) }, read: () => Math.max(...shortfalls) };
  });
};

export const loadBudgetSignals: SignalLoader = async (store, _scope, { now }) =>
  (await forecastBudgets(store, now)).map(({ name, exhausted_at, resets_at }) => ({
    labels: { budget: name },
    read: () => calculateShortfall(exhausted_at, Date.parse(resets_at)),
  }));
