import { and, between, eq } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { annotations } from "#db/schema/annotations.ts";
import { type Filter, OVERFLOW_LABEL } from "#lib/model/index.ts";
import { ceilTo, DAY, floorTo, HOUR, MINUTE, maxBy } from "#lib/util/index.ts";
import { type GroupTimeline, readTimeline } from "../metrics/timeline.ts";
import type { Store } from "../store.ts";

/** Each combination of these labels has its own sequence of versions. */
const SCOPE_DIMENSIONS = ["labels.service", "labels.environment"] as const;
const VERSION_DIMENSION = "labels.version";
/** Deploys are detected by the minute over this period. The `HISTORY_MS` before it only shows which versions are known. */
const DETECTION_PERIOD_MS = 12 * HOUR;
const HISTORY_MS = 7 * DAY;
/** A known version counts as redeployed if it was absent for this long, and then replaces the current one for as long. */
const MIN_ABSENCE_MS = 5 * MINUTE;
/** Late records can move a deploy's first minute, so a detection this close to a stored one is the same deploy. */
const DUPLICATE_TOLERANCE_MS = 15 * MINUTE;
/** Every scope is scanned at this interval even if its set of versions is unchanged, which finds rollbacks. */
const RESCAN_INTERVAL_MS = 5 * MINUTE;
/** More versions than this in one scope are not deploys, but perhaps a commit or an id in the wrong label. */
const MAX_VERSIONS_PER_SCOPE = 200;

export interface VersionChange {
  time: number;
  version: string;
  previous: string;
}

/** Finds the deploys in `steps`, which are each version's attempts in ascending time. */
export function findVersionChanges(steps: { time: number; attempts: Map<string, number> }[]): VersionChange[] {
  const changes: VersionChange[] = [];
  const lastSeenAt = new Map<string, number>();
  /** Known versions that have come back after an absence, with the time of their return. */
  const returnedAt = new Map<string, number>();
  let current: string | undefined;
  for (const { time, attempts } of steps) {
    for (const version of attempts.keys()) {
      const lastSeen = lastSeenAt.get(version);
      if (current !== undefined && lastSeen === undefined) changes.push({ time, version, previous: current });
      if (lastSeen !== undefined && version !== current && time - lastSeen > MIN_ABSENCE_MS)
        returnedAt.set(version, time);
      lastSeenAt.set(version, time);
    }
    const [leader] = maxBy([...attempts], ([, count]) => count) ?? [];
    // During a rollout, or with a canary, the current version stays current for as long as it has traffic.
    if (leader === undefined || (current !== undefined && attempts.has(current))) continue;
    const returnTime = returnedAt.get(leader);
    if (current !== undefined && time - (lastSeenAt.get(current) ?? time) <= MIN_ABSENCE_MS && returnTime !== undefined)
      continue;
    if (current !== undefined && returnTime !== undefined)
      changes.push({ time: returnTime, version: leader, previous: current });
    current = leader;
    returnedAt.clear();
  }
  return changes;
}

const getScopeValues = ({ labels }: GroupTimeline) => SCOPE_DIMENSIONS.map((dimension) => labels[dimension] ?? null);

async function readVersionsByScope(store: Store, edges: number[], now: number) {
  const filter: Filter = { [VERSION_DIMENSION]: { not: [null, OVERFLOW_LABEL] } };
  const group_by = [...SCOPE_DIMENSIONS, VERSION_DIMENSION] as const;
  const { groups } = await readTimeline(store, { metrics: ["attempts"], edges, group_by, filter }, now);
  const scopes = Map.groupBy(groups, (group) => JSON.stringify(getScopeValues(group)));
  return [...scopes.values()].filter(({ length }) => length > 1 && length <= MAX_VERSIONS_PER_SCOPE);
}

async function saveVersionChange(
  { orm }: Database,
  scopeValues: (string | null)[],
  { time, version, previous }: VersionChange,
) {
  const versionKey = JSON.stringify([...scopeValues, version]);
  const isDuplicate = and(
    eq(annotations.versionKey, versionKey),
    between(annotations.ts, time - DUPLICATE_TOLERANCE_MS, time + DUPLICATE_TOLERANCE_MS),
  );
  if ((await orm.$count(annotations, isDuplicate)) > 0) return;
  const [service, environment] = scopeValues;
  const filter = Object.fromEntries(
    SCOPE_DIMENSIONS.flatMap((dimension, index) => (scopeValues[index] ? [[dimension, [scopeValues[index]]]] : [])),
  );
  const text = `${service ? `${service} version` : "Version"} ${version} deployed${environment ? ` to ${environment}` : ""} (was ${previous})`;
  await orm.insert(annotations).values({ ts: time, text, filter, createdBy: "Loadline", versionKey });
}

/** The versions found by the latest scan of each store, and its time. */
const lastScans = new WeakMap<Store, { signature: string; scannedAt: number }>();

/** Creates an annotation for each recent change of `labels.version`. */
export async function annotateVersionChanges(db: Database, store: Store, now: number): Promise<void> {
  const from = floorTo(now - DETECTION_PERIOD_MS, HOUR);
  const [historyFrom, to] = [floorTo(from - HISTORY_MS, DAY), ceilTo(now + 1, MINUTE)];
  const recentScopes = await readVersionsByScope(store, [historyFrom, to], now);
  const signature = JSON.stringify(
    recentScopes
      .flat()
      .map(({ labels }) => JSON.stringify(labels))
      .sort(),
  );
  const lastScan = lastScans.get(store);
  if (recentScopes.length === 0 || (lastScan?.signature === signature && now - lastScan.scannedAt < RESCAN_INTERVAL_MS))
    return;

  const createEdges = (start: number, end: number, step: number) =>
    Array.from({ length: (end - start) / step }, (_, index) => start + index * step);
  const starts = [...createEdges(historyFrom, from, HOUR), ...createEdges(from, to, MINUTE)];
  for (const groups of await readVersionsByScope(store, [...starts, to], now)) {
    const steps = starts.map((time, index) => {
      const attempts = groups.map((group): [string, number] => [
        group.labels[VERSION_DIMENSION] ?? "",
        group.getValue("attempts", time, starts[index + 1] ?? to) ?? 0,
      ]);
      return { time, attempts: new Map(attempts.filter(([, count]) => count > 0)) };
    });
    const scopeValues = groups[0] ? getScopeValues(groups[0]) : [];
    for (const change of findVersionChanges(steps))
      if (change.time >= from) await saveVersionChange(db, scopeValues, change);
  }
  lastScans.set(store, { signature, scannedAt: now });
}
