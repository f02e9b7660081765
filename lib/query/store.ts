import type { Sql } from "postgres";
import { SeriesDictionary, type StorageDependencies, TierCutoffs } from "#lib/storage/index.ts";
import { LagTracker } from "./lag/tracker.ts";

/** The dependencies of queries: those of storage, and the lag tracker. */
export interface Store extends StorageDependencies {
  readonly lag: LagTracker;
}

export async function openStore(sql: Sql, settings: Store["settings"], now: number): Promise<Store> {
  const store: Store = {
    sql,
    settings,
    dictionary: new SeriesDictionary(sql),
    cutoffs: new TierCutoffs(sql),
    lag: new LagTracker(sql),
  };
  await syncStore(store, now);
  return store;
}

/** Publishes this replica's lag observations, and reloads the state that replicas share through the database. */
export async function syncStore({ cutoffs, dictionary, lag }: Store, now: number): Promise<void> {
  await Promise.all([cutoffs.refresh(), lag.sync(now)]);
  dictionary.followRetentionCutoff(cutoffs.retentionCutoff);
}
