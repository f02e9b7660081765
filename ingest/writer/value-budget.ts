import type { Sql } from "postgres";
import { addBudgetRequest, findLabelValues, type LabelValue, saveLabelValues } from "#lib/storage/index.ts";

const MAX_CACHED_VALUES = 100_000;

/** Sets of values, by dimension. */
export class ValueSets extends Map<string, Set<string>> {
  addValue(dimension: string, value: string): void {
    this.getOrInsertComputed(dimension, () => new Set()).add(value);
  }

  hasValue(dimension: string, value: string): boolean {
    return this.get(dimension)?.has(value) ?? false;
  }

  toList(): LabelValue[] {
    return [...this].flatMap(([dimension, values]) => Array.from(values, (value) => ({ dimension, value })));
  }
}

/** One day's limits on new label values. The state is in PostgreSQL, and this is a bounded cache of it. */
export class ValueBudget {
  /** Admitted values that the database has as seen on `day`. */
  private admitted = new ValueSets();
  private admittedCount = 0;
  private readonly exhaustedBudgets = new Set<string>();
  private pendingAdmission: Promise<unknown> = Promise.resolve();
  private readonly sql: Sql;
  readonly day: number;
  private readonly getLimit: (dimension: string) => number;

  constructor(sql: Sql, day: number, getLimit: (dimension: string) => number) {
    this.sql = sql;
    this.day = day;
    this.getLimit = getLimit;
  }

  isCached(dimension: string, value: string): boolean {
    return this.admitted.hasValue(dimension, value);
  }

  /** Admits the new values of `requested` as far as the limits of `sender` allow, and returns the refused ones. */
  async admitValues(requested: ValueSets, sender: number): Promise<ValueSets> {
    if (requested.size === 0) return requested;
    const found = await findLabelValues(this.sql, requested.toList());
    await saveLabelValues(
      this.sql,
      found.filter(({ last_day }) => last_day < this.day),
      this.day,
    );
    this.cacheValues(found, requested);
    for (const [dimension, values] of requested) {
      if (values.size === 0 || this.exhaustedBudgets.has(`${sender} ${dimension}`)) continue;
      await this.runExclusive(async () => {
        for (const value of values) if (this.isCached(dimension, value)) values.delete(value);
        const grantedCount = await this.reserve(sender, dimension, values.size);
        const granted = [...values].slice(0, grantedCount).map((value) => ({ dimension, value }));
        await saveLabelValues(this.sql, granted, this.day);
        this.cacheValues(granted, requested);
      });
    }
    return requested;
  }

  /** Reserves up to `count` units of the budget of `sender` for `dimension`, and returns how many were granted. */
  async reserve(sender: number, dimension: string, count: number): Promise<number> {
    const key = `${sender} ${dimension}`;
    if (count === 0 || this.exhaustedBudgets.has(key)) return 0;
    const previous = await addBudgetRequest(this.sql, { day: this.day, sender, dimension }, count);
    const remaining = Math.max(0, this.getLimit(dimension) - previous);
    if (remaining < count) this.exhaustedBudgets.add(key);
    return Math.min(count, remaining);
  }

  /** Serializes admissions, so that concurrent batches with the same new value are charged for it once. */
  runExclusive(task: () => Promise<void>): Promise<void> {
    const done = this.pendingAdmission.then(task);
    this.pendingAdmission = done.catch(() => {});
    return done;
  }

  /** Moves `values` from `pending` to the cache. */
  private cacheValues(values: readonly LabelValue[], pending: ValueSets): void {
    if (this.admittedCount > MAX_CACHED_VALUES) [this.admitted, this.admittedCount] = [new ValueSets(), 0];
    this.admittedCount += values.length;
    for (const { dimension, value } of values) {
      this.admitted.addValue(dimension, value);
      pending.get(dimension)?.delete(value);
    }
  }
}
