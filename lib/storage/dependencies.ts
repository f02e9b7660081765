import type { Sql } from "postgres";
import type { Settings } from "#lib/settings/index.ts";
import type { TierCutoffs } from "./cutoffs.ts";
import type { SeriesDictionary } from "./series/dictionary.ts";

/** The dependencies for reading and writing records and rollups. Their in-memory state is a cache of the database. */
export interface StorageDependencies {
  readonly sql: Sql;
  readonly dictionary: SeriesDictionary;
  readonly settings: { getSnapshot(): Promise<Settings> };
  readonly cutoffs: TierCutoffs;
  /** A scan calls this with its totals so far: the bytes read, and the numbers held in memory. It throws to stop the scan. */
  readonly checkReadSize?: (byteCount: number, valueCount: number) => void;
}
