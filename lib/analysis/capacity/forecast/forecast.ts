import { LIMIT_KINDS, type LimitKind } from "#lib/model/index.ts";
import { readPoolHistories, type Store } from "#lib/query/index.ts";
import { floorTo, formatIsoTime, MINUTE } from "#lib/util/index.ts";
import { readDailyPeaks } from "./daily-peaks.ts";
import { projectDemand } from "./projection.ts";
import { buildRequestText } from "./request-text.ts";
import { type DailyValue, evaluateTrend } from "./trend.ts";
import {
  type CapacityForecast,
  FORECAST_RANGE_DAYS,
  GROWTH_STATUSES,
  type LimitForecast,
  type PoolForecast,
} from "./types.ts";

const HISTORY_DAYS = 28;
const CHARTED_FUTURE_DAYS = 28;
/** Reported for a pool that has no known limit. */
const DEFAULT_LIMIT_KINDS: readonly LimitKind[] = ["tpm", "rpm"];

/** The days from `-HISTORY_DAYS` to the end of the chart. */
interface ForecastCalendar {
  today: Temporal.PlainDate;
  days: { day: number; start: number }[];
}

function createCalendar(now: number, timezone: string): ForecastCalendar {
  const today = Temporal.Instant.fromEpochMilliseconds(now).toZonedDateTimeISO(timezone).toPlainDate();
  const days = Array.from({ length: HISTORY_DAYS + CHARTED_FUTURE_DAYS + 1 }, (_, index) => {
    const day = index - HISTORY_DAYS;
    return { day, start: today.add({ days: day }).toZonedDateTime(timezone).epochMilliseconds };
  });
  return { today, days };
}

function forecastLimit(
  kind: LimitKind,
  limit: number | null,
  peaks: DailyValue[],
  { today, days }: ForecastCalendar,
): LimitForecast {
  const { status, trend, peak, weeklyGrowth, crossing, recommendedLimit } = projectDemand(peaks, limit);
  const formatDate = (day: number) => today.add({ days: day }).toString();
  return {
    kind,
    limit,
    peak_demand: peak,
    utilisation: limit ? peak / limit : null,
    status,
    weekly_growth: weeklyGrowth,
    crossing: crossing && {
      expected: formatDate(crossing.expected),
      earliest: formatDate(crossing.earliest),
      latest: crossing.latest === null ? null : formatDate(crossing.latest),
    },
    days_until_crossing: crossing?.expected ?? null,
    recommended_limit: recommendedLimit,
    days: days.map(({ day, start }) => ({
      ts: formatIsoTime(start),
      peak: peaks.find((point) => point.day === day)?.value ?? null,
      trend: trend && day >= trend.firstDay ? evaluateTrend(trend, day) : null,
    })),
  };
}

/** The soonest crossing first, then the highest utilisation. */
const compareByUrgency = (a: LimitForecast, b: LimitForecast) =>
  (a.days_until_crossing ?? FORECAST_RANGE_DAYS + 1) - (b.days_until_crossing ?? FORECAST_RANGE_DAYS + 1) ||
  (b.utilisation ?? -1) - (a.utilisation ?? -1) ||
  GROWTH_STATUSES.indexOf(a.status) - GROWTH_STATUSES.indexOf(b.status);

/** Forecasts each pool that had traffic in the last `HISTORY_DAYS` days against its current limits. */
export async function forecastCapacity(store: Store, now: number): Promise<CapacityForecast> {
  const { timezone } = await store.settings.getSnapshot();
  const calendar = createCalendar(now, timezone);
  const end = floorTo(now, MINUTE) + MINUTE;
  const dayStarts = calendar.days.filter(({ day }) => day <= 0).map(({ start }) => start);
  const peaksByDay = await readDailyPeaks(store, [...dayStarts, end]);
  const poolNames = new Set(peaksByDay.flatMap((peaksByPool) => [...peaksByPool.keys()]));
  const histories = await readPoolHistories(store, { from: end - MINUTE, to: end, pools: poolNames });

  const pools = [...histories].map(([pool, history]): PoolForecast => {
    const getLimit = (kind: LimitKind) => history.getGauge(kind, history.createIdleMinute(end)).limit?.value ?? null;
    const limitedKinds = LIMIT_KINDS.filter((kind) => getLimit(kind) !== null);
    const limits = (limitedKinds.length > 0 ? limitedKinds : DEFAULT_LIMIT_KINDS)
      .map((kind) => {
        const peaks = peaksByDay.flatMap((peaksByPool, index) => {
          const value = peaksByPool.get(pool)?.[kind];
          return value === undefined ? [] : { day: index - HISTORY_DAYS, value };
        });
        return forecastLimit(kind, getLimit(kind), peaks, calendar);
      })
      .sort(compareByUrgency) as PoolForecast["limits"];
    return { pool, limits, request_text: buildRequestText(pool, limits) };
  });
  pools.sort((a, b) => compareByUrgency(a.limits[0], b.limits[0]) || a.pool.localeCompare(b.pool));
  return { timezone, pools };
}
