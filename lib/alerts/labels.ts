import { hash } from "node:crypto";
import { type Filter, resolveMergedPool } from "#lib/model/index.ts";
import type { AlertLabels } from "./types.ts";

/** Returns a key that is independent of label order. */
export const buildLabelsKey = (labels: AlertLabels) =>
  JSON.stringify(Object.entries(labels).sort(([a], [b]) => (a < b ? -1 : 1)));

/** Sixteen hex digits, as Alertmanager's fingerprints are. */
export const calculateFingerprint = (...identity: string[]) =>
  hash("sha256", JSON.stringify(identity), "hex").slice(0, 16);

export const pickLabels = (labels: AlertLabels, names: readonly string[]): AlertLabels =>
  Object.fromEntries(Object.entries(labels).filter(([name]) => names.includes(name)));

export const omitEmptyLabels = (labels: Partial<AlertLabels>): Record<string, string> =>
  Object.fromEntries(Object.entries(labels).flatMap(([name, value]) => (value ? [[name, value]] : [])));

export const matchesLabels = (labels: AlertLabels, expected: AlertLabels) =>
  Object.entries(expected).every(([name, value]) => labels[name] === value);

/** Tests `labels` against `filter`, ignoring absent labels. Pools in `filter` are resolved through `merges`. */
export const matchesFilter = (labels: AlertLabels, filter: Filter, merges: ReadonlyMap<string, string>) =>
  Object.entries(filter).every(([name, allowed]) => {
    const value = labels[name];
    const isValue = (listed: string | null) =>
      (name === "pool" && listed ? resolveMergedPool(listed, merges) : listed) === value;
    return value === undefined || (Array.isArray(allowed) ? allowed.some(isValue) : !allowed.not.some(isValue));
  });

/** Returns the labels that the name of `pool` implies. */
export function parsePoolLabels(pool: string): AlertLabels {
  const [provider = null, account = null, ...modelSegments] = pool.split("/");
  return { pool, provider, account, model: modelSegments.join("/").replace(/(@(?!\d)[^@/]+?)?(:batch|:fast)?$/, "") };
}
