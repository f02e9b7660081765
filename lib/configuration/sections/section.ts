import type { z } from "zod";
import type { Transaction } from "#lib/alerts/index.ts";
import type { TrafficMatcher } from "#lib/query/index.ts";
import type { SavedSettings } from "#lib/settings/index.ts";

export type ConfigurationEntry = Record<string, unknown>;

export interface ReadContext {
  tx: Transaction;
  /** The key material that encrypts channel secrets. */
  secret: string;
}

export interface WriteContext extends ReadContext {
  now: number;
  actor: string;
  isAdmin: boolean;
  matcher: TrafficMatcher;
  /** The settings before the apply, except `merges`, which are those after it. */
  savedSettings: SavedSettings;
  /** The names of the SLOs in the applied files. */
  listedSlos: ReadonlySet<unknown>;
}

/** One top-level key of a configuration file. `Entry` is the output of `schema`. */
export interface Section<Entry = ConfigurationEntry> {
  /** The singular noun for an entry. */
  type: string;
  schema: z.ZodType;
  /** The fields that identify an entry. */
  keyFields: readonly string[];
  /** Overrides the key that is derived from `keyFields`. */
  buildKey?(entry: Entry): string;
  maxEntries?: number;
  /** Defers deletions until every section is saved, because later sections may drop their references. */
  defersDeletes?: true;
  listEntries(context: ReadContext): Promise<Entry[]>;
  /** Returns the value to store for an `entry` that differs from `stored`. */
  resolveEntry?(context: WriteContext, entry: Entry, stored: Entry | undefined): Promise<Entry>;
  /** Runs before the section's writes, with all entries that it will have. */
  prepareWrites?(context: WriteContext, entries: Entry[]): void;
  saveEntry(context: WriteContext, entry: Entry, stored: Entry | undefined): Promise<unknown>;
  deleteEntry(context: WriteContext, entry: Entry): Promise<unknown>;
  /** Validates a listed entry, changed or not, after the section's writes. */
  checkEntry?(context: WriteContext, entry: Entry): Promise<void>;
  /** Whether another entry owns `entry`, which exempts it from pruning. */
  isGenerated?(entry: Entry): boolean;
  /** Returns `entry` as diffs and the audit log show it. `stored` is the entry that it replaces. */
  formatEntry?(entry: Entry, stored?: Entry): ConfigurationEntry;
  exportEntries?(context: ReadContext, entries: Entry[]): Promise<ConfigurationEntry[]>;
}

/** Type-checks `section` against its entry type, then erases that type. */
export const defineSection = <Entry>(section: Section<Entry>) => section as unknown as Section;

export const getEntryName = ({ keyFields }: Section, entry: ConfigurationEntry) =>
  keyFields.flatMap((field) => entry[field] ?? []).join(" ") || "settings";

export const getEntryKey = (section: Section, entry: ConfigurationEntry) =>
  section.buildKey?.(entry) ?? JSON.stringify(section.keyFields.map((field) => entry[field]));

/** Drops `undefined` at any depth and `null` fields, so that equivalent entries are deeply equal. */
export const toCanonicalEntry = (entry: ConfigurationEntry): ConfigurationEntry =>
  JSON.parse(JSON.stringify(Object.fromEntries(Object.entries(entry).filter(([, value]) => value !== null))));

/** Reads the entries of `section`, with the defaults that an earlier release did not store. */
export const readStoredEntries = async (section: Section, context: ReadContext) =>
  (await section.listEntries(context)).map((entry) =>
    toCanonicalEntry((section.schema.safeParse(entry).data as ConfigurationEntry | undefined) ?? entry),
  );
