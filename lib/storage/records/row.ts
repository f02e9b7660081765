import {
  getOwnThrottleClass,
  isSuccessful,
  type NormalizedAttempt,
  type NormalizedRecord,
  type Series,
} from "#lib/model/index.ts";
import { toEpochDay } from "../epoch.ts";
import type { OverflowedValues } from "./overflow.ts";

/** What a pool was charged for an attempt. It is stored, so that a retraction is exact even if the rules change. */
export interface AttemptCharge {
  requests: number;
  tokens: number;
  input: number;
  output: number;
  demand: number;
}

export const NO_CHARGE: AttemptCharge = { requests: 0, tokens: 0, input: 0, output: 0, demand: 0 };

/** Who sent a record. */
export interface RecordOrigin {
  /** The numeric id of the API key. */
  sender: number;
  /** The tenants whose records it may match, if its sender is tenant-scoped. */
  tenants: readonly string[] | null;
  /** The ids of the imports that contain it, with `LIVE_ORIGIN` if it was also sent directly; `null` if there are none. */
  imports: readonly number[] | null;
}

export interface SourceDetails extends RecordOrigin {
  /** It stays in one call with the row's other pinned sources, because the sources that linked them were dropped. */
  pinned?: boolean;
  /** The latest `ts` of those dropped sources. */
  until?: number;
}

/** The highest-ranked source records of a call with duplicates. Stored as JSON; read it with `getSourceRecords`. */
export interface SourceRecords {
  reports: NormalizedRecord[];
  /** By the index in `reports`. Before 0.3.0, `to` held the latest `ts` instead. */
  origins?: SourceDetails[];
  to?: number;
}

/** The hash of each key that a record has. */
export interface RecordKeys {
  /** Without its provider, which an alias can change. */
  providerRequest: number | null;
  id: number | null;
  shared: number | null;
  attempt: number | null;
  position: number | null;
  content: number | null;
  span: number | null;
  /** The low bits hash the output token count, so that only siblings with an equal count share the key. */
  parentSpan: number | null;
}

/** A stored record: one call, queue sample or task result. A merged row has the `imports` of all of its sources. */
export interface RecordRow<Kind extends NormalizedRecord = NormalizedRecord> extends RecordOrigin {
  /** Unique; 0 until it is written. */
  serial: number;
  record: Kind;
  accounts: SourceRecords | null;
  /** Its series in the rollups, which has the record's labels unless some overflowed. */
  series: Series;
  overflowed: OverflowedValues | null;
  received_at: number;
  /** Hashes of its ids. Hashes can collide, so a match must be confirmed by comparing the ids. */
  key: number;
  second_key: number | null;
  /** Caches the keys of its source records for the writer. */
  sourceKeys: readonly RecordKeys[] | null;
  request_key: number | null;
  task_key: number | null;
  /** The task that it counts in: that of its request's first attempt. */
  task: string | null;
  charge: AttemptCharge;
  /** Given or priced. */
  cost_usd: number | null;
}

export type AttemptRow = RecordRow<NormalizedAttempt>;

export const isAttempt = (row: RecordRow): row is AttemptRow => row.record.type === "attempt";

/** The fields that determine the order of attempts. */
type OrderingFields = Pick<
  NormalizedAttempt,
  "ts" | "attempt" | "attempts" | "final" | "status" | "error" | "partial" | "throttle_class"
>;
type OrderedAttempt = { record: OrderingFields; key: number };

export const isFinal = (record: Pick<OrderingFields, "final" | "attempts">) =>
  record.final === true || record.attempts !== null;

/** An unlinked record is a whole request, unless it says that another attempt follows. */
export const isInRequest = ({ request_key, record }: AttemptRow) =>
  request_key !== null || record.final !== false || record.attempts !== null;

export const isRejectedByGateway = (record: NormalizedAttempt) =>
  record.throttled_by === "gateway" && !isSuccessful(record);

export const getThrottler = (record: NormalizedAttempt) =>
  isRejectedByGateway(record) ? "gateway" : record.throttle_class === null ? null : (record.throttled_by ?? "provider");

/** Orders attempts of one millisecond: by number, then the final and the successful last. */
export const getAttemptRank = (record: OrderingFields) =>
  (record.attempt ?? 0) * 8 +
  (isFinal(record) ? 4 : 0) +
  (isSuccessful(record) ? 2 : getOwnThrottleClass(record) ? 0 : 1);

const compareSendOrder = (a: OrderedAttempt, b: OrderedAttempt) =>
  a.record.ts - b.record.ts || getAttemptRank(a.record) - getAttemptRank(b.record) || a.key - b.key;

/**
 * Sorts attempts that share a request id into requests, each in the order sent. A UTC day without the id ends a
 * request, so links hold across at least 24 hours.
 */
export function splitIntoRequests<Attempt extends OrderedAttempt>(rows: Attempt[]): Attempt[][] {
  if (rows.length <= 1) return rows.length === 0 ? [] : [rows];
  const requests: Attempt[][] = [];
  let request: Attempt[] = [];
  let lastDay = -Infinity;
  for (const row of rows.sort(compareSendOrder)) {
    const day = toEpochDay(row.record.ts);
    if (day > lastDay + 1) {
      request = [];
      requests.push(request);
    }
    request.push(row);
    lastDay = day;
  }
  return requests;
}

/** Separates attempts whose request keys are equal although their ids are not. */
export function groupByRequestId<Row extends Pick<AttemptRow, "record">>(rows: Row[]): Iterable<Row[]> {
  const first = rows[0]?.record;
  const hasSingleId = rows.every(
    ({ record }) => record.request_id === first?.request_id && record.labels.tenant === first.labels.tenant,
  );
  return hasSingleId
    ? [rows]
    : Map.groupBy(rows, ({ record }) => `${record.labels.tenant ?? ""}\0${record.request_id}`).values();
}
