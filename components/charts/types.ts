import type { Unit } from "#lib/util/pure.ts";

export interface ChartSeries {
  label: string;
  /** One for each of the chart's `times`; `null` is a gap. */
  values: (number | null)[];
  /** A CSS colour. By default it follows from the label, so that a series looks the same on every chart. */
  color?: string;
  /** Bars stack. A `limit` is a stepped line, and `previous` a faint one. */
  kind?: "line" | "area" | "bar" | "limit" | "previous";
  /** Makes the legend's entry a link. */
  href?: string;
}

/** A highlighted time range, such as an alert or an episode, or an instant if `from` equals `to`. */
export interface ChartMark {
  from: number;
  to: number;
  label: string;
  /** `info` is a change that someone made, such as a deploy. It is drawn as a flag at `from`. */
  tone: "danger" | "warn" | "info";
  /** Makes the flag of an `info` mark a link. */
  href?: string;
}

export interface ChartThreshold {
  value: number;
  label: string;
}

export interface Plot {
  /** Where each step begins, in epoch milliseconds. */
  times: number[];
  /** Where the last step ends. */
  to: number;
  series: ChartSeries[];
  unit: Unit;
  thresholds?: ChartThreshold[];
  /** Steps that end after this time are unfinished, and drawn dashed. */
  provisionalFrom?: number;
  /** The values are at least or at most what is drawn. */
  bound?: "lower" | "upper";
  /** The values are the share left of a limit, so a negative one reads as "over". */
  isHeadroom?: boolean;
  /** The minimum domain of the value axis, such as `[0, 1]` for headroom. It always includes zero. */
  span?: readonly [number, number];
}
