import type { Sql } from "postgres";

/** The epoch minutes from which tiers can be read, as of the last `refresh()`. */
export class TierCutoffs {
  readonly #sql: Sql;
  #retentionCutoff = 0;
  #measuredFrom = 0;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** Before this minute, only the long-retention tiers remain. */
  get retentionCutoff(): number {
    return this.#retentionCutoff;
  }

  /** Rollups before this minute were written by an earlier version, and lack the measures added since. */
  get measuredFrom(): number {
    return this.#measuredFrom;
  }

  /** Loads the latest retention cutoff that any replica has published. */
  async refresh(): Promise<void> {
    const [row] = await this.#sql<{ minute: number | null; measured_from: number | null }[]>`
      select max(minute) as minute, (select measured_from from backfill) from horizons`;
    this.#retentionCutoff = row?.minute ?? 0;
    this.#measuredFrom = row?.measured_from ?? 0;
  }
}
