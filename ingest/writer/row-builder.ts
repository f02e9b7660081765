import type { NormalizedAttempt, NormalizedRecord } from "#lib/model/index.ts";
import { type CountingOverride, calculateCharge, calculateCost, getCountingRules } from "#lib/providers/index.ts";
import {
  type AttemptCharge,
  buildRecordSeriesSpec,
  getRecordValue,
  hashId,
  NO_CHARGE,
  type RecordOrigin,
  type RecordRow,
  type SeriesDictionary,
  type SourceRecords,
  toRecordDimension,
} from "#lib/storage/index.ts";
import { computeKeys, computeRequestKey, selectPrimaryKey, selectSecondKey } from "./identity/keys.ts";

export type Prices = Parameters<typeof calculateCost>[1];

export const computeTaskKey = (task: string | null, record: NormalizedRecord) =>
  task === null ? null : hashId(task, record.labels.tenant);

function calculateTotalCharge(record: NormalizedAttempt, counting: readonly CountingOverride[]): AttemptCharge {
  const { request, tokens, input, output, demand } = calculateCharge(record, counting);
  const earlier = (record.attempts ?? 1) - 1;
  const earlierCharged =
    earlier > 0 &&
    record.throttled_by !== "gateway" &&
    (record.throttle_class === null ||
      getCountingRules(record.labels, record.pricing?.model, counting).chargesFailures);
  return { requests: Number(request) + (earlierCharged ? earlier : 0), tokens, input, output, demand };
}

/** A larger scope would take more space than the rest of the row. */
const MAX_STORED_TENANTS = 16;

/** Only a provider request id matches across tenants, so other records need only their own tenant as their scope. */
function narrowScope(tenants: readonly string[], record: NormalizedRecord): readonly string[] {
  const matchesAcrossTenants = record.type === "attempt" && record.provider_request_id !== null;
  const isStorable = tenants.length === 1 || (matchesAcrossTenants && tenants.length <= MAX_STORED_TENANTS);
  return isStorable ? tenants : [record.labels.tenant ?? ""];
}

/** Computes a record's series, keys, charge and cost, none of which needs a lock. */
export class RowBuilder {
  private readonly dictionary: SeriesDictionary;
  private readonly prices: Prices;
  private readonly counting: readonly CountingOverride[];

  constructor(dictionary: SeriesDictionary, prices: Prices, counting: readonly CountingOverride[]) {
    this.counting = counting;
    this.dictionary = dictionary;
    this.prices = prices;
  }

  buildRow(
    record: NormalizedRecord,
    { sender, tenants, imports }: RecordOrigin,
    now: number,
    sourceRecords: SourceRecords | null = null,
  ): RecordRow {
    const attempt = record.type === "attempt" ? record : null;
    const task = record.type === "queue" ? null : record.task_id;
    const keys = computeKeys(record);
    const series = this.dictionary.intern(buildRecordSeriesSpec(record, null));
    // The labels are equal, and sharing them lets the parsed strings be collected before the row is committed.
    record.labels = series.labels;
    return {
      serial: 0,
      record,
      accounts: sourceRecords,
      series,
      overflowed: null,
      sender,
      tenants: tenants && narrowScope(tenants, record),
      imports,
      received_at: now,
      key: selectPrimaryKey(keys),
      second_key: selectSecondKey(keys),
      sourceKeys: sourceRecords ? null : [keys],
      request_key: computeRequestKey(record),
      task_key: computeTaskKey(task, record),
      task,
      charge: attempt ? calculateTotalCharge(attempt, this.counting) : NO_CHARGE,
      cost_usd: attempt && (attempt.cost_usd ?? calculateCost(attempt, this.prices)),
    };
  }

  /** Counts the merged `row` under `(other)` for each label whose value overflowed in one of its `sources`. */
  inheritOverflow(row: RecordRow, sources: readonly RecordRow[]): RecordRow {
    const entries = sources
      .flatMap(({ overflowed }) => Object.entries(overflowed ?? {}))
      .filter(([dimension, value]) => getRecordValue(row.record, toRecordDimension(dimension)) === value);
    if (entries.length === 0) return row;
    const overflowed = Object.fromEntries(entries);
    return { ...row, overflowed, series: this.dictionary.intern(buildRecordSeriesSpec(row.record, overflowed)) };
  }
}
