import { and, eq, inArray } from "drizzle-orm";
import type { Executor } from "#db/connect.ts";
import { managedEntries } from "#db/schema/configuration.ts";
import { splitIntoBatches } from "#lib/util/index.ts";
import type { ManagedEntry } from "./schemas.ts";

const ROWS_PER_STATEMENT = 5000;

export const listManagedEntries = async (executor: Executor): Promise<ManagedEntry[]> =>
  executor
    .select({ section: managedEntries.section, name: managedEntries.name, file: managedEntries.file })
    .from(managedEntries)
    .orderBy(managedEntries.section, managedEntries.name);

/** Records `entries` as all that `files` manage in `section`. With `files` null, no other file manages anything in it. */
export async function replaceManagedEntries(
  tx: Executor,
  section: string,
  files: string[] | null,
  entries: { key: string; name: string; file: string }[],
): Promise<void> {
  const isInSection = eq(managedEntries.section, section);
  await tx.delete(managedEntries).where(and(isInSection, files ? inArray(managedEntries.file, files) : undefined));
  for (const batch of splitIntoBatches(entries, ROWS_PER_STATEMENT)) {
    const keys = batch.map(({ key }) => key);
    await tx.delete(managedEntries).where(and(isInSection, inArray(managedEntries.key, keys)));
    await tx.insert(managedEntries).values(batch.map(({ key, name, file }) => ({ section, key, name, file })));
  }
}
