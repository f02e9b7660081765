import { FORECAST_RANGE_DAYS, forecastCapacity } from "#lib/analysis/index.ts";
import { getPoolProvider } from "#lib/providers/index.ts";
import { DAY } from "#lib/util/index.ts";
import type { SignalLoader } from "./types.ts";

export const loadGrowthSignals: SignalLoader = async (store, _scope, { now }) =>
  (await forecastCapacity(store, now)).pools.map(({ pool, limits: [{ days_until_crossing }] }) => ({
    labels: { pool, provider: getPoolProvider(pool) },
    read: () => (days_until_crossing ?? FORECAST_RANGE_DAYS) * DAY,
  }));
