import type { Sql } from "postgres";
import { LABELS, OVERFLOW_LABEL, type Series } from "#lib/model/index.ts";
import {
  buildRecordSeriesSpec,
  getRecordValue,
  insertOverflowDays,
  LABEL_NAMES_DIMENSION,
  type RecordDimension,
  type RecordRow,
  type SeriesDictionary,
  toEpochDay,
  toRecordDimension,
  toUnlistedKey,
} from "#lib/storage/index.ts";
import { memoizeByKey } from "#lib/util/index.ts";
import { ValueBudget, ValueSets } from "./value-budget.ts";

const SERIES_DIMENSIONS = [...LABELS, "queue"] as const;
const LIMIT_DIMENSION = "limit";

/** How many new values one sender may introduce per UTC day. */
export const NEW_PER_DAY = { tenant: 20_000, label: 2_000, names: 100, combinations: 200_000 };

/**
 * The budgets of new series, with the labels that are replaced once each is exhausted. The tenant is replaced last,
 * because bills depend on it. Pool labels are retained, so headroom is unaffected.
 */
const COMBINATION_BUDGETS = {
  combinations: ["project", "route", "workload", "queue"],
  "tenant combinations": ["tenant"],
} as const;

function getDailyLimit(dimension: string): number {
  if (Object.hasOwn(COMBINATION_BUDGETS, dimension)) return NEW_PER_DAY.combinations;
  if (dimension === LABEL_NAMES_DIMENSION) return NEW_PER_DAY.names;
  return dimension === "tenant" ? NEW_PER_DAY.tenant : NEW_PER_DAY.label;
}

const toLabelDimension = memoizeByKey((name) => `labels.${name}` as const);

/** Limits cardinality, so that a unique id in a label does not create one series or one cell per record. */
export class LabelBudget {
  private values: ValueBudget | undefined;
  /** New series that a budget has been charged for, and that are not saved yet. */
  private readonly admittedSeries = new WeakSet<Series>();
  private readonly savedOverflowDays = new Set<string>();
  private pendingOverflows = new Map<string, { sender: number; label: string; records: number }>();
  private readonly sql: Sql;
  private readonly dictionary: SeriesDictionary;

  constructor(sql: Sql, dictionary: SeriesDictionary) {
    this.sql = sql;
    this.dictionary = dictionary;
  }

  /** Whether the series, labels and limits of `row` were all admitted before, so that it needs no `enforceLimits`. */
  isAdmitted({ series, record }: RecordRow, now: number): boolean {
    const budget = this.getBudget(now);
    if (series.id === 0) return false;
    for (const name in record.custom_labels)
      if (!budget.isCached(toLabelDimension(name), record.custom_labels[name] ?? "")) return false;
    if (record.type === "attempt")
      for (const { limit } of record.readings)
        if (limit !== null && !budget.isCached(LIMIT_DIMENSION, `${limit}`)) return false;
    return true;
  }

  /** Updates each of `rows` that exceeds a limit of `sender`, so that the rollups count it under `(other)`. */
  async enforceLimits(rows: readonly RecordRow[], sender: number, now: number): Promise<void> {
    const budget = this.getBudget(now);
    await this.limitCustomLabels(budget, rows, sender);
    await this.limitSamples(budget, rows, sender);
    let newRows = await this.findRowsWithNewSeries(rows);
    await this.limitSeriesLabels(budget, newRows, sender);
    for (const [name, replaced] of Object.entries(COMBINATION_BUDGETS)) {
      newRows = await this.findRowsWithNewSeries(newRows);
      if (newRows.length === 0) break;
      await budget.runExclusive(() => this.limitCombinations(budget, newRows, sender, name, replaced));
    }
    await this.saveOverflowDays(rows);
  }

  async flushOverflows(sql: Sql): Promise<void> {
    const rows = [...this.pendingOverflows.values()];
    if (rows.length === 0) return;
    this.pendingOverflows = new Map();
    await sql`
      insert into overflows select sender, label, records, now()
      from json_populate_recordset(null::overflows, ${JSON.stringify(rows)}::text::json) order by sender, label
      on conflict (sender, label) do update set records = overflows.records + excluded.records, last_seen = now()`;
  }

  private getBudget(now: number): ValueBudget {
    if (this.values?.day !== toEpochDay(now)) {
      this.values = new ValueBudget(this.sql, toEpochDay(now), getDailyLimit);
      this.savedOverflowDays.clear();
    }
    return this.values;
  }

  private async limitCustomLabels(budget: ValueBudget, rows: readonly RecordRow[], sender: number): Promise<void> {
    const valuesByName = new ValueSets();
    for (const { record } of rows)
      for (const name in record.custom_labels) valuesByName.addValue(name, record.custom_labels[name] ?? "");
    const [names, values] = [new ValueSets(), new ValueSets()];
    for (const name of valuesByName.keys())
      if (!budget.isCached(LABEL_NAMES_DIMENSION, name)) names.addValue(LABEL_NAMES_DIMENSION, name);
    const refusedNames = (await budget.admitValues(names, sender)).get(LABEL_NAMES_DIMENSION) ?? new Set();
    for (const [name, nameValues] of valuesByName) {
      if (refusedNames.has(name)) continue;
      const dimension = toLabelDimension(name);
      for (const value of nameValues) if (!budget.isCached(dimension, value)) values.addValue(dimension, value);
    }
    const refusedValues = await budget.admitValues(values, sender);
    if (refusedNames.size === 0 && refusedValues.values().every(({ size }) => size === 0)) return;

    for (const row of rows) {
      for (const [name, value] of Object.entries(row.record.custom_labels ?? {})) {
        const dimension = toLabelDimension(name);
        const isUnlisted = refusedNames.has(name);
        if (!isUnlisted && !refusedValues.hasValue(dimension, value)) continue;
        row.overflowed = { ...row.overflowed, [isUnlisted ? toUnlistedKey(dimension) : dimension]: value };
        this.countOverflow(sender, isUnlisted ? LABEL_NAMES_DIMENSION : dimension);
      }
    }
  }

  /** Each reported limit is a series too. Past the budget, new ones are rounded to three figures. */
  private async limitSamples(budget: ValueBudget, rows: readonly RecordRow[], sender: number): Promise<void> {
    const limits = new Set<number | null>();
    for (const { record } of rows)
      if (record.type === "attempt") for (const { limit } of record.readings) limits.add(limit);
    const requested = new ValueSets();
    for (const limit of limits)
      if (limit !== null && !budget.isCached(LIMIT_DIMENSION, `${limit}`))
        requested.addValue(LIMIT_DIMENSION, `${limit}`);
    const refused = (await budget.admitValues(requested, sender)).get(LIMIT_DIMENSION);
    if (!refused?.size) return;
    for (const { record } of rows) {
      if (record.type !== "attempt") continue;
      record.readings = record.readings.map((sample) =>
        sample.limit && refused.has(`${sample.limit}`)
          ? { ...sample, limit: Number(sample.limit.toPrecision(3)) }
          : sample,
      );
    }
  }

  private async findRowsWithNewSeries(rows: readonly RecordRow[]): Promise<RecordRow[]> {
    const unsavedRows = rows.filter(({ series }) => series.id === 0 && !this.admittedSeries.has(series));
    await this.dictionary.lookUp(unsavedRows.map(({ series }) => series));
    return unsavedRows.filter(({ series }) => series.id === 0);
  }

  private async limitSeriesLabels(budget: ValueBudget, rows: readonly RecordRow[], sender: number): Promise<void> {
    const requested = new ValueSets();
    for (const { record } of rows) {
      for (const dimension of SERIES_DIMENSIONS) {
        const value = getRecordValue(record, dimension);
        if (value !== null && value !== OVERFLOW_LABEL && !budget.isCached(dimension, value))
          requested.addValue(dimension, value);
      }
    }
    const refused = await budget.admitValues(requested, sender);
    if (refused.values().every(({ size }) => size === 0)) return;
    for (const row of rows) {
      const dimensions = SERIES_DIMENSIONS.filter((name) =>
        refused.hasValue(name, getRecordValue(row.record, name) ?? ""),
      );
      for (const dimension of dimensions) this.countOverflow(sender, dimension);
      this.replaceWithOverflow(row, dimensions);
    }
  }

  private async limitCombinations(
    budget: ValueBudget,
    rows: readonly RecordRow[],
    sender: number,
    budgetName: string,
    replaced: readonly RecordDimension[],
  ): Promise<void> {
    const isRefused = (series: Series) => series.id === 0 && !this.admittedSeries.has(series);
    const requested = [...new Set(rows.map(({ series }) => series))].filter(isRefused);
    const grantedCount = await budget.reserve(sender, budgetName, requested.length);
    for (const series of requested.slice(0, grantedCount)) this.admittedSeries.add(series);
    for (const row of rows) {
      if (!isRefused(row.series)) continue;
      this.countOverflow(sender, budgetName);
      this.replaceWithOverflow(row, replaced);
    }
  }

  private replaceWithOverflow(row: RecordRow, dimensions: readonly RecordDimension[]): void {
    const previous = row.overflowed;
    for (const dimension of dimensions) {
      const value = getRecordValue(row.record, dimension);
      if (value !== null) row.overflowed = { ...row.overflowed, [dimension]: value };
    }
    if (row.overflowed !== previous)
      row.series = this.dictionary.intern(buildRecordSeriesSpec(row.record, row.overflowed));
  }

  /** Runs before the rows are committed, so that a query that finds them also knows that they overflowed. */
  private async saveOverflowDays(rows: readonly RecordRow[]): Promise<void> {
    const unsaved = new Map<string, { dimension: string; day: number }>();
    for (const { overflowed, record } of rows) {
      for (const key in overflowed) {
        const dimension = toRecordDimension(key) === key ? key : LABEL_NAMES_DIMENSION;
        const day = toEpochDay(record.ts);
        if (!this.savedOverflowDays.has(`${day} ${dimension}`)) unsaved.set(`${day} ${dimension}`, { dimension, day });
      }
    }
    if (unsaved.size === 0) return;
    await insertOverflowDays(this.sql, [...unsaved.values()]);
    for (const key of unsaved.keys()) this.savedOverflowDays.add(key);
  }

  private countOverflow(sender: number, label: string): void {
    this.pendingOverflows.getOrInsertComputed(`${sender} ${label}`, () => ({ sender, label, records: 0 })).records++;
  }
}
