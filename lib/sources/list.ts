import { desc, gte, sql } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { apiKeys } from "#db/schema/access.ts";
import { overflows } from "#db/schema/records.ts";
import { sourceHours, sourceRejections } from "#db/schema/sources.ts";
import type { LagSnapshot } from "#lib/query/index.ts";
import { DAY, floorTo, formatIsoTime, HOUR } from "#lib/util/index.ts";
import { UNKNOWN_KEY_ID } from "./denied-keys.ts";
import { decodeFieldCoverageFlags } from "./field-coverage.ts";
import type { SourceSummary } from "./types.ts";
import { MAX_IGNORED_FIELDS } from "./types.ts";

const MAX_LISTED_REJECTIONS = 10;

/** Returns statistics per key and format, most recent first. Counts cover the last 24 whole hours and the current one. */
export async function listSources({ orm }: Database, lags: LagSnapshot, now: number): Promise<SourceSummary[]> {
  const { senderId, format, hour, lastSeen, traits } = sourceHours;
  const isRecent = gte(hour, floorTo(now - DAY, HOUR));
  const sumRecentCounts = (column: "accepted" | "duplicates" | "rejected" | "skipped") =>
    sql`coalesce(sum(${sourceHours[column]}) filter (where ${isRecent}), 0)`.mapWith(Number);
  const [sources, keys, rejections, overflowRows] = await Promise.all([
    orm
      .select({
        senderId,
        format,
        latest: sql`max(${lastSeen})`.mapWith(Number),
        traits: sql`coalesce(bit_or(${traits}) filter (where ${isRecent}), 0)`.mapWith(Number),
        ignored: sql<string[][] | null>`json_agg(${sourceHours.ignoredFields}) filter (where ${isRecent})`,
        accepted: sumRecentCounts("accepted"),
        duplicates: sumRecentCounts("duplicates"),
        rejected: sumRecentCounts("rejected"),
        skipped: sumRecentCounts("skipped"),
      })
      .from(sourceHours)
      .groupBy(senderId, format)
      .orderBy(({ latest }) => desc(latest)),
    orm.select({ id: apiKeys.id, name: apiKeys.name, revokedAt: apiKeys.revokedAt }).from(apiKeys),
    orm.select().from(sourceRejections).orderBy(desc(sourceRejections.at)),
    orm.select().from(overflows),
  ]);
  return sources.map(({ senderId, latest, traits, ignored, ...counts }) => {
    const key = keys.find(({ id }) => id === senderId);
    return {
      key_id: senderId,
      name: key?.name ?? (senderId === UNKNOWN_KEY_ID ? "Unknown key" : "Admin key, logins and the command line"),
      revoked: Boolean(key?.revokedAt),
      ...counts,
      last_seen: formatIsoTime(latest),
      delay_ms: counts.format === "import" ? null : (lags.senders.get(senderId) ?? null),
      ignored_fields: [...new Set(ignored?.flat())].sort().slice(0, MAX_IGNORED_FIELDS),
      clock_skew_ms: counts.format === "import" ? 0 : (lags.skews.get(senderId) ?? 0),
      ...decodeFieldCoverageFlags(traits),
      rejections: rejections
        .filter((rejection) => rejection.senderId === senderId && rejection.format === counts.format)
        .slice(0, MAX_LISTED_REJECTIONS)
        .map(({ at, field, message }) => ({ at: formatIsoTime(at), field, message })),
      overflows: overflowRows
        .filter(({ sender }) => sender === senderId)
        .map(({ label, records }) => ({ label, records })),
    };
  });
}
