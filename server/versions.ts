import { hash } from "node:crypto";
import { z } from "zod";
import type { Database } from "#db/connect.ts";
import { LOCKS } from "#db/locks.ts";
import type { SettingsStore } from "#lib/settings/index.ts";
import { UserError, type Versioned, validateInput } from "#lib/util/index.ts";

/** The `version` field, for extending a response schema. */
export const VERSION_SHAPE = {
  version: z.string().describe("Send it back with an edit to get 409 if the object has changed since it was read"),
};

/** Adds `version`, a hash of `resource`. `volatileFields` change without an edit, and are left out of the hash. */
export function addVersion<Resource extends object>(
  resource: Resource,
  volatileFields: readonly (keyof Resource)[] = [],
): Versioned<Resource> {
  const fields = Object.entries(resource).filter(([field]) => !volatileFields.includes(field as keyof Resource));
  // Keys are sorted, because `jsonb` does not preserve their order.
  const text = JSON.stringify(Object.fromEntries(fields), (_, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
  return { ...resource, version: hash("sha256", text, "hex").slice(0, 16) };
}

const versionedBodySchema = z.looseObject({ version: z.string().nullish() });

/** Separates the optional `version` of a request body from its other fields. */
export function extractVersion(body: unknown): { expectedVersion?: string | null; fields: unknown } {
  if (typeof body !== "object" || body === null || !("version" in body)) return { fields: body };
  const { version, ...fields } = validateInput(versionedBodySchema, body);
  return { expectedVersion: version, fields };
}

/** Edits queue here first, so that waiting for the advisory lock uses at most one pooled connection. */
const editQueues = new WeakMap<Database, Promise<unknown>>();

type EditDependencies = { db: Database; settings: SettingsStore };

/** Runs `edit` while no other serialized edit runs on any replica. */
export async function runSerializedEdit<Result>(
  { db, settings }: EditDependencies,
  edit: () => Result | Promise<Result>,
): Promise<Result> {
  const runLocked = () =>
    db.sql.begin(async (tx) => {
      await tx`select pg_advisory_xact_lock(${LOCKS.versionedEdit})`;
      // The cache may predate another replica's edit.
      settings.invalidateCache();
      return { result: await edit() };
    });
  const pendingEdit = (editQueues.get(db) ?? Promise.resolve()).then(runLocked, runLocked);
  editQueues.set(db, pendingEdit);
  return (await pendingEdit).result;
}

/** Runs `edit`, serialized, unless the stored object's version differs from `expectedVersion`. */
export function runVersionedEdit<Result>(
  dependencies: EditDependencies,
  expectedVersion: string | null | undefined,
  readCurrent: () => Promise<{ version: string } | undefined>,
  edit: () => Result | Promise<Result>,
): Promise<Result> {
  return runSerializedEdit(dependencies, async () => {
    if (expectedVersion && (await readCurrent())?.version !== expectedVersion) {
      throw new UserError(
        "This was changed by someone else after you loaded it, so your edit was not saved. Reload it and edit again.",
        "version_conflict",
        409,
      );
    }
    return edit();
  });
}
