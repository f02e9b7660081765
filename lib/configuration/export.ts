import type { Database } from "#db/connect.ts";
import type { Configuration } from "./schemas.ts";
import { CONFIGURATION_SECTIONS, isSingleton } from "./sections/registry.ts";
import { readStoredEntries, toCanonicalEntry } from "./sections/section.ts";

/** Reads every section from one snapshot. Secrets are replaced with variable references. */
export const exportConfiguration = ({ db, secret }: { db: Database; secret: string }): Promise<Configuration> =>
  db.orm.transaction(
    async (tx) => {
      const configuration: Configuration = {};
      for (const [name, section] of CONFIGURATION_SECTIONS) {
        const stored = await readStoredEntries(section, { tx, secret });
        const entries = ((await section.exportEntries?.({ tx, secret }, stored)) ?? stored).map(toCanonicalEntry);
        const value = isSingleton(section) ? entries[0] : entries;
        if (value) configuration[name] = value;
      }
      return configuration;
    },
    { isolationLevel: "repeatable read", accessMode: "read only" },
  );
