import { getPoolName } from "#lib/providers/index.ts";
import { LIVE_ORIGIN, type SourceRecord } from "#lib/storage/index.ts";
import { appendToGroup, MINUTE } from "#lib/util/index.ts";
import { listProviderNames, parseSpan } from "./keys.ts";
import { generateSpanPairs } from "./spans.ts";

const DEDUPLICATION_WINDOW_MS = 5 * MINUTE;
/** A record is compared with this many later ones under each key, which keeps a constant id from costing O(n²). */
const MAX_COMPARED_NEIGHBORS = 8;
/** An id of this form in a file is a row number, which the next file reuses. */
const ROW_NUMBER = /^\d{1,9}$/;

/** The order in which matches are applied. */
const RANKS = { pinned: 0, shared: 1, providerRequest: 2, id: 3, span: 4, attempt: 5, position: 6 };

interface Match {
  first: number;
  second: number;
  rank: number;
  distance: number;
  isSibling?: boolean;
}

/** Yields the rank and the scoped text of each key of `source`. Sources with an equal pair may be one call. */
function* generateScopedKeys({ record, sender, tenants, imports }: SourceRecord): Generator<[number, string]> {
  const { type, ts, id, labels } = record;
  const scope = `${type}\0${labels.tenant ?? ""}`;
  if (record.fingerprint) yield [RANKS.position, `${scope}\0${sender}\0${record.fingerprint}`];
  if (record.content_key) yield [RANKS.position, `${scope}\0${record.content_key}`];
  if (type === "attempt" && record.shared_key) yield [RANKS.shared, record.shared_key];
  for (const provider of listProviderNames(record)) {
    if (id !== null) {
      const isRowNumber = ROW_NUMBER.test(id);
      if (isRowNumber) yield [RANKS.id, `${scope}\0${provider}\0${id}\0${ts}\0${labels.model}`];
      if (!isRowNumber || imports === null || imports.includes(LIVE_ORIGIN))
        yield [RANKS.id, `${scope}\0${provider}\0${id}`];
    }
    if (type !== "attempt") continue;
    if (record.provider_request_id !== null) {
      yield [RANKS.providerRequest, `${provider}\0${record.provider_request_id}\0${scope}`];
      if (tenants?.length !== 1) yield [RANKS.providerRequest, `${provider}\0${record.provider_request_id}`];
    }
    if (record.request_id !== null && record.attempt !== null)
      yield [
        RANKS.attempt,
        `${scope}\0${getPoolName({ ...labels, provider })}\0${record.attempt}\0${record.request_id}`,
      ];
  }
}

function findKeyMatches(sources: readonly SourceRecord[]): Match[] {
  const groupsByRank = new Map<number, Map<string, number[]>>();
  for (const [index, source] of sources.entries())
    for (const [rank, key] of generateScopedKeys(source))
      appendToGroup(
        groupsByRank.getOrInsertComputed(rank, () => new Map()),
        key,
        index,
      );

  const matches: Match[] = [];
  for (const [rank, groups] of groupsByRank) {
    for (const indexes of groups.values()) {
      if (indexes.length < 2) continue;
      for (const [position, first] of indexes.entries()) {
        const { record, until = record.ts } = sources[first]!;
        for (const second of indexes.slice(position + 1, position + 1 + MAX_COMPARED_NEIGHBORS)) {
          const distance = Math.max(0, sources[second]!.record.ts - until);
          if (distance <= DEDUPLICATION_WINDOW_MS) matches.push({ first, second, rank, distance });
        }
      }
    }
  }
  return matches;
}

const createOptionalSet = <Value>(value: Value | null | undefined) => new Set(value == null ? [] : [value]);

/** The sources of one call, and the values that decide whether another can join them. */
class Call {
  readonly indexes: number[];
  readonly providerRequestIds: Set<string>;
  readonly ids: Set<string>;
  readonly instrumentations: Set<string>;
  readonly tenants: Set<string>;
  /** The tenants that all of its tenant-scoped senders may write; `null` if it has no such sender. */
  allowedTenants: readonly string[] | null;

  constructor({ record, tenants }: SourceRecord, index: number) {
    this.indexes = [index];
    this.providerRequestIds = createOptionalSet(record.type === "attempt" ? record.provider_request_id : null);
    this.ids = createOptionalSet(record.id);
    this.instrumentations = createOptionalSet(parseSpan(record)?.instrumentation);
    this.tenants = createOptionalSet(record.labels.tenant);
    this.allowedTenants = tenants;
  }

  /** Whether its tenant-scoped senders may read and change `other`. */
  isAuthorizedFor(other: Call): boolean {
    const { allowedTenants } = this;
    return (
      !allowedTenants ||
      (other.tenants.size > 0 && other.tenants.values().every((tenant) => allowedTenants.includes(tenant)))
    );
  }

  absorbCall(other: Call): void {
    for (const index of other.indexes) this.indexes.push(index);
    for (const name of ["providerRequestIds", "ids", "instrumentations", "tenants"] as const)
      for (const value of other[name]) this[name].add(value);
    const allowed = other.allowedTenants;
    if (allowed) this.allowedTenants = this.allowedTenants?.filter((tenant) => allowed.includes(tenant)) ?? allowed;
  }
}

const hasConflict = (a: Set<string>, b: Set<string>) => a.size > 0 && b.size > 0 && a.isDisjointFrom(b);

function canMergeCalls(a: Call, b: Call, { rank, isSibling }: Match): boolean {
  if (rank === RANKS.pinned) return true;
  if (!a.isAuthorizedFor(b) || !b.isAuthorizedFor(a)) return false;
  if (rank === RANKS.shared) return !hasConflict(a.tenants, b.tenants);
  if (rank > RANKS.providerRequest && hasConflict(a.providerRequestIds, b.providerRequestIds)) return false;
  if (isSibling) return !hasConflict(a.tenants, b.tenants) && a.instrumentations.isDisjointFrom(b.instrumentations);
  return rank <= RANKS.span || !hasConflict(a.ids, b.ids);
}

/**
 * Partitions `sources` into calls. They must be sorted by time and then by content, which makes the result independent
 * of arrival order. Matches apply from the highest key to the lowest, and the closest in time first. Each of
 * `pinnedGroups` lists the indexes of sources that stay one call.
 */
export function clusterSources<Source extends SourceRecord>(
  sources: readonly Source[],
  pinnedGroups: Iterable<readonly number[]>,
): Source[][] {
  const matches = findKeyMatches(sources);
  for (const pair of generateSpanPairs(sources.map(({ record }) => record)))
    matches.push({ ...pair, rank: RANKS.span });
  for (const [first = 0, ...others] of pinnedGroups)
    for (const second of others) matches.push({ first, second, rank: RANKS.pinned, distance: 0 });
  matches.sort((a, b) => a.rank - b.rank || a.distance - b.distance || a.first - b.first || a.second - b.second);

  const calls = sources.map((source, index) => new Call(source, index));
  for (const match of matches) {
    const [a, b] = [calls[match.first]!, calls[match.second]!];
    if (a === b || !canMergeCalls(a, b, match)) continue;
    const [larger, smaller] = a.indexes.length >= b.indexes.length ? [a, b] : [b, a];
    larger.absorbCall(smaller);
    for (const index of smaller.indexes) calls[index] = larger;
  }
  return [...new Set(calls)].map(({ indexes }) => indexes.map((index) => sources[index]!));
}
