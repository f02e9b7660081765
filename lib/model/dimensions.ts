import { isLabelName } from "./custom-labels.ts";
import { LABELS } from "./labels.ts";

/** The dimensions with fixed names. */
export const DIMENSIONS = [...LABELS, "pool", "throttle_class", "throttled_by", "queue", "status", "sender"] as const;

export type BuiltInDimension = (typeof DIMENSIONS)[number];
/** One of a record's own labels. */
export type LabelDimension = `labels.${string}`;
/** An attribute of a record's tenant. */
export type AttributeDimension = `tenant.${string}`;
export type Dimension = BuiltInDimension | LabelDimension | AttributeDimension;

/** An object with some dimensions as its keys. */
export type ByDimension<Value> = Partial<Record<BuiltInDimension, Value>> &
  Record<LabelDimension | AttributeDimension, Value>;

export const isLabelDimension = (name: string): name is LabelDimension => name.startsWith("labels.");

export const isAttributeDimension = (name: string): name is AttributeDimension => name.startsWith("tenant.");

/** Whether users define the dimension: `labels.NAME` or `tenant.NAME`. */
export const isCustomDimension = (name: string): name is LabelDimension | AttributeDimension =>
  isLabelDimension(name) || isAttributeDimension(name);

/** Returns the `NAME` of `labels.NAME` or `tenant.NAME`. */
export const getCustomName = (dimension: LabelDimension | AttributeDimension) =>
  dimension.slice(dimension.indexOf(".") + 1);

export const isDimension = (name: string): name is Dimension =>
  isCustomDimension(name) ? isLabelName(getCustomName(name)) : DIMENSIONS.includes(name as BuiltInDimension);

/** Whether the dimension describes one attempt, and so does not apply to request, task or pool metrics. */
export const isAttemptDimension = (name: string) =>
  name === "throttle_class" || name === "throttled_by" || name === "status" || name === "sender";
