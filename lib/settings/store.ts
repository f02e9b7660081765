import { and, eq, sql } from "drizzle-orm";
import type { Database, Executor } from "#db/connect.ts";
import { LOCKS } from "#db/locks.ts";
import { settings } from "#db/schema/settings.ts";
import { LIMIT_KINDS } from "#lib/model/index.ts";
import { isBatchPool } from "#lib/providers/index.ts";
import { formatIsoTime, SECOND, UserError } from "#lib/util/index.ts";
import { recordLimitChange } from "./limit-changes.ts";
import { enqueueRepricing } from "./repricings.ts";
import {
  type SavedSetting,
  type SavedSettings,
  SETTING_DEFINITIONS,
  type Setting,
  type SettingKind,
} from "./schemas.ts";
import { buildSettingsSnapshot, resolveMergeChain, type Settings } from "./snapshot.ts";

export type { ConfiguredLimits, Settings } from "./snapshot.ts";

/** Upper bound on the delay before another replica's change is visible. */
const CACHE_TTL_MS = SECOND;
/** Bounds memory use, because every replica caches all settings. */
export const MAX_SETTINGS_PER_KIND = 5000;
/** PostgreSQL cannot index a longer key. */
const MAX_KEY_BYTES = 2600;

/** A price's model is matched without case, so its key is too. */
export const buildSettingKey = (kind: SettingKind, fields: Record<string, unknown>) =>
  JSON.stringify(
    Object.keys(SETTING_DEFINITIONS[kind].key).map((name) =>
      kind === "prices" && name === "model" ? String(fields.model).toLowerCase() : fields[name],
    ),
  );

export async function readAllSettings(orm: Pick<Database["orm"], "select">): Promise<SavedSettings> {
  const saved: Record<string, object[]> = Object.fromEntries(
    Object.keys(SETTING_DEFINITIONS).map((kind) => [kind, []]),
  );
  for (const row of await orm.select().from(settings).orderBy(settings.kind, settings.key)) {
    saved[row.kind]?.push({ ...row.value, updated_at: formatIsoTime(row.updatedAt.getTime()) });
  }
  return saved as SavedSettings;
}

/** Validates `input` against the `saved` settings and returns the value to store. */
const NORMALIZERS: { [Kind in SettingKind]?: (input: Setting<Kind>, saved: SavedSettings) => Setting<Kind> } = {
  merges(input, { merges }) {
    const { pool, into } = input;
    if (pool === into) throw new UserError("into: a pool cannot be merged into itself");
    if (isBatchPool(pool) !== isBatchPool(into))
      throw new UserError("A batch pool merges only with another batch pool.");
    if (resolveMergeChain(new Map(merges.map((merge) => [merge.pool, merge.into])), into).includes(pool)) {
      throw new UserError(`${into} is already merged into ${pool}.`, "conflict", 409);
    }
    return input;
  },
  counting(input) {
    const { provider, model, account, ...rules } = input;
    if (Object.values(rules).every((rule) => rule === null))
      throw new UserError(`Give at least one of ${Object.keys(rules).join(", ")}.`);
    return input;
  },
  /** A limit that is left out keeps its value; `null` clears it. */
  limits(input, { limits }) {
    const values = { ...limits.find(({ pool }) => pool === input.pool), ...input };
    if (LIMIT_KINDS.every((kind) => values[kind] == null)) {
      throw new UserError(
        `Give at least one of ${LIMIT_KINDS.join(", ")}. To clear them all, delete the pool's limits.`,
      );
    }
    return { pool: input.pool, ...Object.fromEntries(LIMIT_KINDS.map((kind) => [kind, values[kind] ?? null])) };
  },
};

/** Validates `input` against `saved` and stores it. `tx` must hold `LOCKS.settings`. */
export async function writeSetting<Kind extends SettingKind>(
  tx: Executor,
  kind: Kind,
  input: Setting<Kind>,
  saved: SavedSettings,
  now: number,
): Promise<Setting<Kind>> {
  const key = buildSettingKey(kind, input);
  if (Buffer.byteLength(key) > MAX_KEY_BYTES) throw new UserError(`The name is over ${MAX_KEY_BYTES} bytes long.`);
  const change = { value: NORMALIZERS[kind]?.(input, saved) ?? input, updatedAt: new Date(now) };
  await tx
    .insert(settings)
    .values({ kind, key, ...change })
    .onConflictDoUpdate({ target: [settings.kind, settings.key], set: change });
  if (kind === "limits") {
    const current = change.value as Setting<"limits">;
    const previous = saved.limits.find(({ pool }) => pool === current.pool) ?? null;
    await recordLimitChange(tx, { pool: current.pool, ts: now, previous, current });
  }
  if (kind === "prices") await enqueueRepricing(tx, change.value as Setting<"prices">, now);
  return change.value;
}

/** Returns whether the setting with `keyFields` existed. */
export async function deleteSetting(
  tx: Executor,
  kind: SettingKind,
  keyFields: Record<string, unknown>,
  now: number,
): Promise<boolean> {
  const rows = await tx
    .delete(settings)
    .where(and(eq(settings.kind, kind), eq(settings.key, buildSettingKey(kind, keyFields))))
    .returning({ value: settings.value });
  for (const { value } of rows) {
    const previous = value as Setting<"limits">;
    if (kind === "limits") await recordLimitChange(tx, { pool: previous.pool, ts: now, previous, current: null });
    if (kind === "prices") await enqueueRepricing(tx, value as Setting<"prices">, now);
  }
  return rows.length > 0;
}

export function createSettingsStore({ orm }: Database) {
  let latest: { text: string; snapshot: Settings } | undefined;
  let cached: { expiresAt: number; snapshot: Promise<Settings> } | undefined;

  async function loadSnapshot(): Promise<Settings> {
    const saved = await readAllSettings(orm);
    const text = JSON.stringify(saved);
    if (latest?.text !== text) latest = { text, snapshot: buildSettingsSnapshot(saved) };
    return latest.snapshot;
  }

  return {
    getSnapshot(): Promise<Settings> {
      if (cached && performance.now() < cached.expiresAt) return cached.snapshot;
      const entry = { expiresAt: performance.now() + CACHE_TTL_MS, snapshot: loadSnapshot() };
      entry.snapshot.catch(() => {
        entry.expiresAt = 0;
      });
      cached = entry;
      return entry.snapshot;
    },

    /** Makes the next snapshot current, for a reader that has not seen the latest writes. */
    invalidateCache(): void {
      cached = undefined;
    },

    /** Adds a setting, or replaces the one with the same key. */
    async saveSetting<Kind extends SettingKind>(
      kind: Kind,
      input: Setting<Kind>,
      now: number,
    ): Promise<SavedSetting<Kind>> {
      const key = buildSettingKey(kind, input);
      const value = await orm.transaction(async (tx) => {
        // Serializes writes: two individually valid merges could form a cycle.
        await tx.execute(sql`select pg_advisory_xact_lock(${LOCKS.settings})`);
        const saved = await readAllSettings(tx);
        if (saved[kind].filter((other) => buildSettingKey(kind, other) !== key).length >= MAX_SETTINGS_PER_KIND) {
          throw new UserError(`There can be at most ${MAX_SETTINGS_PER_KIND} ${kind}.`);
        }
        return writeSetting(tx, kind, input, saved, now);
      });
      cached = undefined;
      return { ...value, updated_at: formatIsoTime(now) };
    },

    async removeSetting(kind: SettingKind, keyFields: Record<string, unknown>): Promise<void> {
      const isRemoved = await orm.transaction((tx) => deleteSetting(tx, kind, keyFields, Date.now()));
      cached = undefined;
      if (!isRemoved)
        throw new UserError(`No entry in ${kind} has the key ${buildSettingKey(kind, keyFields)}.`, "not_found", 404);
    },
  };
}

export type SettingsStore = ReturnType<typeof createSettingsStore>;
