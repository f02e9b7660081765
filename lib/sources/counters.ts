import { lt, sql } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { sourceHours, sourceRejections } from "#db/schema/sources.ts";
import { MAX_LABEL_NAME_LENGTH, type NormalizedRecord } from "#lib/model/index.ts";
import { floorTo, HOUR } from "#lib/util/index.ts";
import { addFieldCoverageFlags } from "./field-coverage.ts";
import { getRejectionKind } from "./rejection-kind.ts";
import { type FormatName, type IngestResponse, MAX_IGNORED_FIELDS } from "./types.ts";

type SourceHourRow = typeof sourceHours.$inferSelect;
type SourceRejectionRow = typeof sourceRejections.$inferSelect;

export interface SourceKey {
  senderId: number;
  format: FormatName;
}

const COUNTER_NAMES = ["accepted", "duplicates", "rejected", "skipped"] as const;

/** In-memory counters per key and format, so that ingest never blocks on statistics. `flush()` persists them. */
export class SourceCounters {
  private hours = new Map<string, SourceHourRow>();
  private rejections = new Map<string, SourceRejectionRow>();
  /** Cumulative counts since this process started. */
  readonly totals = new Map<FormatName, Partial<Record<(typeof COUNTER_NAMES)[number], number>>>();
  private readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }

  recordFieldCoverage(source: SourceKey, records: readonly NormalizedRecord[], now: number): void {
    const hour = this.getOrCreateHour(source, now);
    for (const record of records)
      if (record.type === "attempt") hour.traits = addFieldCoverageFlags(hour.traits, record);
  }

  recordIgnoredFields(source: SourceKey, names: ReadonlySet<string>, now: number): void {
    if (names.size === 0) return;
    const hour = this.getOrCreateHour(source, now);
    const storable = Array.from(names, (name) =>
      name.slice(0, MAX_LABEL_NAME_LENGTH).replaceAll("\0", "").toWellFormed(),
    );
    hour.ignoredFields = [...new Set([...hour.ignoredFields, ...storable])].slice(0, MAX_IGNORED_FIELDS);
  }

  recordResponse(source: SourceKey, response: IngestResponse, now: number): void {
    const hour = this.getOrCreateHour(source, now);
    for (const counter of COUNTER_NAMES) hour[counter] += response[counter] ?? 0;
    const total = this.totals.getOrInsertComputed(source.format, () => ({}));
    for (const counter of COUNTER_NAMES) total[counter] = (total[counter] ?? 0) + (response[counter] ?? 0);
    for (const { field, message } of response.errors) this.recordRejection(source, field, message, now);
  }

  recordRejection(source: SourceKey, field: string | null, message: string, now: number): void {
    this.getOrCreateHour(source, now);
    const kind = getRejectionKind(message);
    this.rejections.set(`${source.senderId} ${source.format} ${kind}`, { ...source, kind, field, message, at: now });
  }

  async flush(): Promise<void> {
    if (this.hours.size === 0) return;
    const { hours, rejections } = this;
    this.hours = new Map();
    this.rejections = new Map();
    try {
      await this.upsertRows(sortByKey(hours), sortByKey(rejections));
    } catch (error) {
      for (const unflushed of hours.values()) {
        const hour = this.getOrCreateHour(unflushed, unflushed.lastSeen);
        for (const counter of COUNTER_NAMES) hour[counter] += unflushed[counter];
        hour.traits |= unflushed.traits;
      }
      this.rejections = new Map([...rejections, ...this.rejections]);
      throw error;
    }
  }

  async deleteBefore(before: number): Promise<void> {
    await this.db.orm.delete(sourceHours).where(lt(sourceHours.lastSeen, before));
    await this.db.orm.delete(sourceRejections).where(lt(sourceRejections.at, before));
  }

  private getOrCreateHour({ senderId, format }: SourceKey, now: number): SourceHourRow {
    const start = floorTo(now, HOUR);
    const key = `${senderId} ${format} ${start}`;
    let hour = this.hours.get(key);
    if (hour === undefined) {
      const counts = { accepted: 0, duplicates: 0, rejected: 0, skipped: 0 };
      hour = { senderId, format, hour: start, lastSeen: now, traits: 0, ignoredFields: [], ...counts };
      this.hours.set(key, hour);
    }
    hour.lastSeen = Math.max(hour.lastSeen, now);
    return hour;
  }

  private upsertRows(hours: SourceHourRow[], rejections: SourceRejectionRow[]): Promise<void> {
    const sums = COUNTER_NAMES.map((counter) => [
      counter,
      sql`${sourceHours[counter]} + excluded.${sql.identifier(counter)}`,
    ]);
    return this.db.orm.transaction(async (tx) => {
      await tx
        .insert(sourceHours)
        .values(hours)
        .onConflictDoUpdate({
          target: [sourceHours.senderId, sourceHours.format, sourceHours.hour],
          set: {
            ...Object.fromEntries(sums),
            lastSeen: sql`greatest(${sourceHours.lastSeen}, excluded.last_seen)`,
            traits: sql`${sourceHours.traits} | excluded.traits`,
            ignoredFields: sql`array(select distinct unnest(${sourceHours.ignoredFields} || excluded.ignored_fields) limit ${MAX_IGNORED_FIELDS})`,
          },
        });
      if (rejections.length === 0) return;
      await tx
        .insert(sourceRejections)
        .values(rejections)
        .onConflictDoUpdate({
          target: [sourceRejections.senderId, sourceRejections.format, sourceRejections.kind],
          set: { message: sql`excluded.message`, at: sql`excluded.at` },
        });
    });
  }
}

/** A consistent row lock order prevents deadlocks between replicas. */
const sortByKey = <Row>(rows: Map<string, Row>) => [...rows].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
