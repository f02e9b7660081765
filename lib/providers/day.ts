import { DAY, floorTo } from "#lib/util/index.ts";
import { getProviderProfile } from "./profiles/registry.ts";

interface QuotaDay {
  start: number;
  end: number;
}

/** The last result for each zone: zone arithmetic takes microseconds, and consecutive calls nearly always share a day. */
const latestDays = new Map<string, QuotaDay>();

function getQuotaDay(provider: string, ts: number): QuotaDay {
  const { day } = getProviderProfile(provider);
  if (day === null || day === "refills") return { start: floorTo(ts, DAY), end: floorTo(ts, DAY) + DAY };
  const latest = latestDays.get(day.zone);
  if (latest && ts >= latest.start && ts < latest.end) return latest;
  const date = Temporal.Instant.fromEpochMilliseconds(Math.floor(ts)).toZonedDateTimeISO(day.zone).toPlainDate();
  const quotaDay = {
    start: date.toZonedDateTime(day.zone).epochMilliseconds,
    end: date.add({ days: 1 }).toZonedDateTime(day.zone).epochMilliseconds,
  };
  latestDays.set(day.zone, quotaDay);
  return quotaDay;
}

/** The start of the provider's quota day that contains `ts`: midnight UTC unless its profile names a zone. */
export const getQuotaDayStart = (provider: string, ts: number) => getQuotaDay(provider, ts).start;

export const getQuotaDayEnd = (provider: string, ts: number) => getQuotaDay(provider, ts).end;
