import { z } from "zod";
import {
  getCustomName,
  isDimension,
  isLabelDimension,
  LABELS,
  type LabelDimension,
  OVERFLOW_LABEL,
  type Series,
} from "#lib/model/index.ts";
import type { AttemptRow } from "#lib/storage/index.ts";

export type CounterLabel = (typeof LABELS)[number] | "pool" | LabelDimension;

const isCounterLabel = (name: string): name is CounterLabel =>
  isLabelDimension(name) ? isDimension(name) : name === "pool" || LABELS.some((label) => label === name);

export const counterLabelsSchema = z
  .string()
  .transform((text) => [...new Set(text.split(/[\s,]+/).filter(Boolean))])
  .pipe(
    z.array(
      z.custom<CounterLabel>(
        (name) => isCounterLabel(String(name)),
        `must be pool, ${LABELS.join(", ")} or labels.NAME`,
      ),
    ),
  );

/**
 * Totals that never fall. A second report of a call can lower `net`, for example by changing its outcome; the exported
 * value then stays where it is until later attempts make up the difference.
 */
class MonotonicTotals {
  readonly labels: Record<string, string>;
  readonly net: Float64Array;
  readonly #exported: Float64Array;

  constructor(labels: Record<string, string>, slotCount: number) {
    this.labels = labels;
    this.net = new Float64Array(slotCount);
    this.#exported = new Float64Array(slotCount);
  }

  addAmount(slot: number, amount: number): void {
    this.net[slot] = (this.net[slot] ?? 0) + amount;
  }

  exportValue(slot: number): number {
    this.#exported[slot] = Math.max(this.#exported[slot] ?? 0, this.net[slot] ?? 0);
    return this.#exported[slot];
  }
}

const toPrometheusName = (label: CounterLabel) =>
  isLabelDimension(label) ? `label_${getCustomName(label).replace(/\W/g, "_")}` : label;

function readLabel({ series, record }: AttemptRow, label: CounterLabel): string {
  if (isLabelDimension(label)) return record.custom_labels?.[getCustomName(label)] ?? "";
  return (label === "pool" ? series.pool : series.labels[label]) ?? "";
}

/** Totals by label set. Past `maxSize` sets, labels become `(other)`: first the caller's, and at twice that, all. */
export class TotalsTable {
  readonly byKey = new Map<string, MonotonicTotals>();
  readonly #bySeries = new WeakMap<Series, MonotonicTotals>();
  readonly #labels: readonly CounterLabel[];
  readonly #slotCount: number;
  readonly #maxSize: number;
  readonly #hasCustomLabels: boolean;
  readonly #constantLabels: Record<string, string>;

  constructor(labels: readonly CounterLabel[], slotCount: number, maxSize: number, constantLabels = {}) {
    this.#constantLabels = constantLabels;
    this.#labels = labels;
    this.#slotCount = slotCount;
    this.#maxSize = maxSize;
    this.#hasCustomLabels = labels.some(isLabelDimension);
  }

  getTotals(row: AttemptRow): MonotonicTotals {
    return this.#hasCustomLabels
      ? this.#findTotals(row)
      : this.#bySeries.getOrInsertComputed(row.series, () => this.#findTotals(row));
  }

  #findTotals(row: AttemptRow, overflowLevel = 0): MonotonicTotals {
    const values = this.#labels.map((label) =>
      overflowLevel > Number(label === "pool" || label === "provider") ? OVERFLOW_LABEL : readLabel(row, label),
    );
    const key = values.join("\0");
    const isFull = overflowLevel < 2 && this.byKey.size >= this.#maxSize * (overflowLevel + 1);
    if (isFull && !this.byKey.has(key)) return this.#findTotals(row, overflowLevel + 1);
    return this.byKey.getOrInsertComputed(key, () => {
      const labels = this.#labels.map((label, index) => [toPrometheusName(label), values[index]]);
      return new MonotonicTotals({ ...Object.fromEntries(labels), ...this.#constantLabels }, this.#slotCount);
    });
  }
}
