import { isDeepStrictEqual } from "node:util";
import { sql } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { LOCKS } from "#db/locks.ts";
import { listRules } from "#lib/alerts/index.ts";
import { type AuditedChange, formatObjectName } from "#lib/auth/index.ts";
import { type Store, TrafficMatcher } from "#lib/query/index.ts";
import { readAllSettings, type SettingsStore } from "#lib/settings/index.ts";
import { UserError } from "#lib/util/index.ts";
import { replaceManagedEntries } from "./managed.ts";
import type { ApplyRequest, ApplyResult, ConfigurationChange } from "./schemas.ts";
import { CONFIGURATION_SECTIONS } from "./sections/registry.ts";
import {
  type ConfigurationEntry,
  getEntryKey,
  getEntryName,
  readStoredEntries,
  type Section,
  toCanonicalEntry,
  type WriteContext,
} from "./sections/section.ts";

interface ListedEntry {
  entry: ConfigurationEntry;
  file: string;
  /** Its path in the request, which prefixes its errors. */
  path: string;
}

interface PlannedEntry extends ListedEntry {
  key: string;
  name: string;
  stored: ConfigurationEntry | undefined;
}

const listRequestedEntries = ({ files }: ApplyRequest, sectionName: string): ListedEntry[] =>
  files.flatMap(({ name, configuration }, fileIndex) =>
    [configuration[sectionName] ?? []].flat().map((entry, index) => ({
      entry: toCanonicalEntry(entry),
      file: name,
      path: `files[${fileIndex}].configuration.${sectionName}[${index}]`,
    })),
  );

async function runWithErrorPrefix<Result>(prefix: string, callback: () => Result): Promise<Awaited<Result>> {
  try {
    return await callback();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    // An entry that refers to a missing object is a bad request, not a missing route.
    const [code, status] = error.status === 404 ? ["bad_request", 400] : [error.code, error.status];
    throw new UserError(`${prefix}: ${error.message}`, code, status);
  }
}

/** Resolves each of `listedEntries`, pairs it with the stored entry that has its key, and rejects duplicate keys. */
async function planEntries(
  context: WriteContext,
  section: Section,
  listedEntries: ListedEntry[],
  storedEntries: ReadonlyMap<string, ConfigurationEntry>,
): Promise<Map<string, PlannedEntry>> {
  const planned = new Map<string, PlannedEntry>();
  for (const listed of listedEntries) {
    const stored = storedEntries.get(getEntryKey(section, listed.entry));
    const resolved = isDeepStrictEqual(stored, listed.entry)
      ? undefined
      : await runWithErrorPrefix(listed.path, () => section.resolveEntry?.(context, listed.entry, stored));
    const entry = resolved ? toCanonicalEntry(resolved) : listed.entry;
    const [key, name] = [getEntryKey(section, entry), getEntryName(section, entry)];
    const duplicate = planned.get(key);
    if (duplicate)
      throw new UserError(
        `${listed.path}: ${formatObjectName(section.type, name)} is already defined at ${duplicate.path}`,
      );
    planned.set(key, { ...listed, entry, key, name, stored: storedEntries.get(key) });
  }
  return planned;
}

function buildChange(
  sectionName: string,
  section: Section,
  before: ConfigurationEntry | undefined,
  after: ConfigurationEntry | undefined,
): ConfigurationChange {
  const formatEntry = (entry: ConfigurationEntry | undefined, stored?: ConfigurationEntry) =>
    entry ? toCanonicalEntry(section.formatEntry?.(entry, stored) ?? entry) : null;
  const name = getEntryName(section, after ?? before ?? {});
  return {
    section: sectionName,
    type: section.type,
    name,
    before: formatEntry(before),
    after: formatEntry(after, before),
  };
}

async function applySections(context: WriteContext, request: ApplyRequest): Promise<ApplyResult> {
  const result: ApplyResult = { changes: [], unchanged: 0, unlisted: 0, warnings: [] };
  const deferredDeletes: (() => Promise<void>)[] = [];
  for (const [sectionName, section] of CONFIGURATION_SECTIONS) {
    const fileNames = request.prune ? null : request.files.map(({ name }) => name);
    if (request.files.every(({ configuration }) => configuration[sectionName] === undefined)) continue;
    const storedEntries = new Map(
      (await readStoredEntries(section, context)).map((entry) => [getEntryKey(section, entry), entry]),
    );
    const planned = await planEntries(context, section, listRequestedEntries(request, sectionName), storedEntries);
    const unlisted = [...storedEntries].flatMap(([key, entry]) =>
      planned.has(key) || section.isGenerated?.(entry) ? [] : [entry],
    );
    const [deleted, retained] = request.prune ? [unlisted, []] : [[], unlisted];
    const finalEntries = [...retained, ...planned.values().map(({ entry }) => entry)];
    if (finalEntries.length > (section.maxEntries ?? Infinity))
      throw new UserError(`There can be at most ${section.maxEntries} ${sectionName}.`);
    section.prepareWrites?.(context, finalEntries);

    async function deleteEntries(): Promise<void> {
      for (const entry of deleted) {
        const change = buildChange(sectionName, section, entry, undefined);
        const prefix = `Cannot prune ${formatObjectName(section.type, change.name)}`;
        await runWithErrorPrefix(prefix, () => section.deleteEntry(context, entry));
        result.changes.push(change);
      }
    }
    if (section.defersDeletes) deferredDeletes.push(deleteEntries);
    else await deleteEntries();

    const changed = [...planned.values()].filter(({ entry, stored }) => !isDeepStrictEqual(entry, stored));
    for (const { entry, stored, path } of changed) {
      await runWithErrorPrefix(path, () => section.saveEntry(context, entry, stored));
      result.changes.push(buildChange(sectionName, section, stored, entry));
    }
    for (const { entry, path } of planned.values())
      await runWithErrorPrefix(path, () => section.checkEntry?.(context, entry));
    await replaceManagedEntries(context.tx, sectionName, fileNames, [...planned.values()]);
    result.unchanged += planned.size - changed.length;
    result.unlisted += retained.length;
  }
  for (const deleteEntries of deferredDeletes) await deleteEntries();
  return result;
}

async function findUnroutedRuleWarnings({ tx }: WriteContext, request: ApplyRequest): Promise<string[]> {
  const listedNames = new Set(listRequestedEntries(request, "rules").map(({ entry }) => entry.name));
  const names = (await listRules({ orm: tx }))
    .filter(({ name, enabled, receivers }) => listedNames.has(name) && enabled && receivers.length === 0)
    .map(({ name }) => name);
  return names.length > 0 ? [`No channel would receive: ${names.join(", ")}.`] : [];
}

/** Makes the stored configuration match `request.files`, in one transaction. A dry run does the same and rolls back. */
export async function applyConfiguration(
  { db, secret, store, settings }: { db: Database; secret: string; store: Store; settings: SettingsStore },
  request: ApplyRequest,
  caller: Pick<WriteContext, "actor" | "isAdmin" | "now">,
): Promise<ApplyResult> {
  const result = await db.orm.transaction(async (tx) => {
    for (const lock of [LOCKS.settings, LOCKS.alertConfiguration])
      await tx.execute(sql`select pg_advisory_xact_lock(${lock})`);
    const context: WriteContext = {
      ...caller,
      tx,
      secret,
      matcher: new TrafficMatcher(store, caller.now),
      savedSettings: await readAllSettings(tx),
      listedSlos: new Set(listRequestedEntries(request, "slos").map(({ entry }) => entry.name)),
    };
    await tx.execute(sql`savepoint before_changes`);
    const applied = await applySections(context, request);
    const warnings = await findUnroutedRuleWarnings(context, request);
    if (request.dry_run) await tx.execute(sql`rollback to savepoint before_changes`);
    return { ...applied, warnings };
  });
  settings.invalidateCache();
  return result;
}

export const toAuditedConfigurationChange = ({ type, name, before, after }: ConfigurationChange): AuditedChange => ({
  object: formatObjectName(type, name),
  before,
  after,
});
