import type { Database } from "#db/connect.ts";
import { retention } from "#db/schema/storage.ts";
import { UserError } from "#lib/util/index.ts";
import type { Retention } from "./schemas.ts";

const DEFAULT_RETENTION: Retention = { raw_days: 35, rollup_days: 400 };
const ENV_VARIABLES = { raw_days: "LOADLINE_RAW_RETENTION_DAYS", rollup_days: "LOADLINE_ROLLUP_RETENTION_DAYS" };
const FIELDS = ["raw_days", "rollup_days"] as const;

/** The retention setting. Precedence: `fromEnvironment`, the stored value, then the default. */
export async function openRetention({ orm }: Database, fromEnvironment: Partial<Retention>) {
  const pinned = FIELDS.filter((field) => fromEnvironment[field] !== undefined);

  async function readRetention(): Promise<Retention> {
    const [stored = DEFAULT_RETENTION] = await orm.select().from(retention);
    const raw_days = fromEnvironment.raw_days ?? stored.raw_days;
    return { raw_days, rollup_days: Math.max(raw_days, fromEnvironment.rollup_days ?? stored.rollup_days) };
  }
  let current = await readRetention();

  async function saveRetention(requested: Retention): Promise<Retention> {
    await orm.insert(retention).values(requested).onConflictDoUpdate({ target: retention.id, set: requested });
    current = requested;
    return requested;
  }

  return {
    pinned,
    /** As of the last `refresh`. */
    current: () => current,
    async refresh(): Promise<Retention> {
      current = await readRetention();
      return current;
    },
    /** Stores the environment's values, so that a later start without them does not delete the data they retained. */
    async persistPinned(): Promise<void> {
      if (pinned.length > 0) await saveRetention(await readRetention());
    },
    async update(requested: Retention): Promise<Retention> {
      const conflictingField = pinned.find((field) => requested[field] !== current[field]);
      if (conflictingField)
        throw new UserError(
          `${conflictingField}: ${ENV_VARIABLES[conflictingField]} sets this value. Change the environment variable instead.`,
          "conflict",
          409,
        );
      return saveRetention(requested);
    },
  };
}
