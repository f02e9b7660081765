import type { NormalizedAttempt, NormalizedRecord } from "#lib/model/index.ts";
import type { AttemptRow, RecordOrigin, RecordRow, SourceDetails, SourceRecords } from "./row.ts";

/** In `imports`: the record was also sent outside of an import. */
export const LIVE_ORIGIN = 0;

/** One sender's record of a call, and where it came from. */
export interface SourceRecord extends SourceDetails {
  record: NormalizedRecord;
}

/** Returns the records that `row` was merged from, highest precedence first. */
export function getSourceRecords({ accounts, record, sender, tenants, imports }: RecordRow): SourceRecord[] {
  if (accounts === null) return [{ record, sender, tenants, imports }];
  const { reports, origins, to } = accounts;
  if (origins) return reports.map((report, index) => ({ ...origins[index]!, record: report }));
  // Before 0.3.0, origins were not stored and other rules decided what is one call.
  const origin: RecordOrigin = { sender, tenants: null, imports: null };
  return reports.map((report) => ({ ...origin, record: report, pinned: true, until: to }));
}

export const packSourceRecords = (sources: readonly SourceRecord[]): SourceRecords => ({
  reports: sources.map(({ record }) => record),
  origins: sources.map(({ record, ...details }) => details),
});

/** The record of `row` that sets its pool's state: that of an unscoped sender, if it has one. */
export function getPoolReport(row: AttemptRow): { record: NormalizedAttempt; isTenantScoped: boolean } {
  if (row.accounts === null) return { record: row.record, isTenantScoped: row.tenants !== null };
  const sources = getSourceRecords(row);
  const unscoped = sources.filter(({ tenants }) => tenants === null).map(({ record }) => record as NormalizedAttempt);
  if (unscoped.length === 0 || unscoped.length === sources.length)
    return { record: row.record, isTenantScoped: row.tenants !== null };
  return { record: unscoped.find(({ readings }) => readings.length > 0) ?? unscoped[0]!, isTenantScoped: false };
}
