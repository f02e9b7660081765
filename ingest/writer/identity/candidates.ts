import type { TransactionSql } from "postgres";
import type { NormalizedRecord } from "#lib/model/index.ts";
import { getSourceRecords, type RecordKeys, type RecordRow, SCOPE_COUNT, toEpochDay } from "#lib/storage/index.ts";
import { floorTo, HOUR } from "#lib/util/index.ts";
import type { ChangeSet } from "../change-set.ts";
import { loadRequests } from "../reaggregate-requests.ts";
import { computeRequestKey, listLegacyKeys, listRowKeys } from "./keys.ts";
import { LinkLookups } from "./links.ts";
import { MAX_SIBLING_OFFSET_MS } from "./spans.ts";

/** Each record of a call is within 5 minutes of the next, so the merged row can be more than 5 minutes away. */
const LOOKBACK_MS = HOUR;
/** Bounds the round trips for a chain of calls in which each shares a key with the next. */
const MAX_ROUNDS = 6;

/** One round of the lookups for the stored rows that share a key with some records. */
class CandidateLookups {
  private readonly links = new LinkLookups();
  private readonly requests: { request_key: number; record: NormalizedRecord; attemptKey: number }[] = [];
  private readonly change: ChangeSet;
  private readonly legacyUntil: number;

  constructor(change: ChangeSet, legacyUntil: number) {
    this.change = change;
    this.legacyUntil = legacyUntil;
  }

  enqueueRecord(record: NormalizedRecord, keys: RecordKeys, requestKey: number | null = null): void {
    const { links } = this;
    const { byKey, bySecondKey } = this.change.stored;
    const from = record.ts - LOOKBACK_MS;
    const to = record.ts + LOOKBACK_MS;
    const fromDay = toEpochDay(from);
    const toDay = toEpochDay(to);

    // Only a record without any id has a position, and the request index finds the other rows with its attempt key.
    const primaryKey = keys.id ?? keys.position ?? (keys.providerRequest === null ? keys.attempt : null);
    if (primaryKey !== null) byKey.enqueueLookup(primaryKey, fromDay, toDay);
    if (keys.providerRequest !== null) byKey.enqueueLookup(keys.providerRequest, fromDay, toDay);
    const secondKey = keys.providerRequest ?? keys.content;
    if (secondKey !== null) bySecondKey.enqueueLookup(secondKey, fromDay, toDay);
    if (from <= this.legacyUntil)
      for (const key of listLegacyKeys(record, keys)) if (key !== null) byKey.enqueueLookup(key, fromDay, toDay);
    if (keys.attempt !== null)
      this.requests.push({ request_key: requestKey ?? computeRequestKey(record)!, record, attemptKey: keys.attempt });
    links.enqueueKey(keys.id, from, to);
    links.enqueueKey(keys.shared, from, to);
    links.enqueueKey(keys.attempt, from, to);
    links.enqueueKey(keys.position, from, to);
    links.enqueueKey(keys.content, from, to);

    if (keys.span !== null) links.enqueueRange(keys.span, keys.span + SCOPE_COUNT - 1, from, to);
    if (keys.parentSpan === null) return;
    links.enqueueKey(floorTo(keys.parentSpan, SCOPE_COUNT), from, to);
    const { ts } = record;
    links.enqueueRange(keys.parentSpan, keys.parentSpan, ts - MAX_SIBLING_OFFSET_MS, ts + MAX_SIBLING_OFFSET_MS);
  }

  async fetchRows(tx: TransactionSql): Promise<RecordRow[]> {
    const { change } = this;
    const { byKey, bySecondKey, byRequest } = change.stored;
    const requests = this.requests.filter(({ record }) => !change.overLimitIds.has(record));
    const [keyRows, secondKeyRows, links] = await Promise.all([
      byKey.fetchPending(),
      bySecondKey.fetchPending(),
      this.links.fetchLinks(tx),
      loadRequests(change, requests),
    ]);
    for (const { row_key, ts } of links)
      byKey.enqueueLookup(row_key, toEpochDay(ts - LOOKBACK_MS), toEpochDay(ts + LOOKBACK_MS));
    const found = [...keyRows, ...secondKeyRows, ...(await byKey.fetchPending())];

    const matchedRequests = requests.filter(({ request_key }) => byRequest.get(request_key).length > 0);
    const attemptKeys = new Set<number | null>(matchedRequests.map(({ attemptKey }) => attemptKey));
    for (const requestKey of new Set(matchedRequests.map(({ request_key }) => request_key))) {
      for (const row of byRequest.get(requestKey))
        if (listRowKeys(row).some(({ attempt }) => attemptKeys.has(attempt))) found.push(row);
    }
    return found;
  }
}

/**
 * Loads the stored rows that may share a key with one of `rows`, directly or through other rows. `legacyUntil` is the
 * latest `ts` of a row stored before 0.3.0.
 */
export async function loadCandidates(
  tx: TransactionSql,
  change: ChangeSet,
  rows: readonly RecordRow[],
  legacyUntil: number,
): Promise<RecordRow[]> {
  const candidates = new Set<RecordRow>();
  for (let round = 0, frontier = rows; frontier.length > 0 && round < MAX_ROUNDS; round++) {
    const lookups = new CandidateLookups(change, legacyUntil);
    for (const row of frontier) {
      const keys = listRowKeys(row);
      if (row.accounts === null) lookups.enqueueRecord(row.record, keys[0]!, row.request_key);
      else
        for (const [index, { record }] of getSourceRecords(row).entries()) lookups.enqueueRecord(record, keys[index]!);
    }
    frontier = (await lookups.fetchRows(tx)).filter((row) => !candidates.has(row) && candidates.add(row));
  }
  return [...candidates];
}
