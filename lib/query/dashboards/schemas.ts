import { z } from "zod";
import { type Dimension, dimensionSchema, filterSchema, timezoneSchema } from "#lib/model/index.ts";
import { METRICS, type MetricName } from "../metrics/catalogue.ts";
import { metricSchema } from "../metrics/query-schema.ts";
import { getDimensionError } from "../metrics/requirements.ts";
import { GRID_COLUMN_COUNT, MAX_PANEL_SERIES, MAX_PANELS, PANEL_SIZE_LIMITS } from "./grid.ts";
import { CALENDAR_RANGES, isRelativeRange, MAX_RANGE_DAYS } from "./relative-range.ts";

declare module "#db/schema/column-types.ts" {
  interface ColumnTypes {
    dashboard: DashboardSpec;
  }
}

const nameSchema = z.string().trim().min(1).max(200);

const hasNoDuplicates = (names: readonly string[]) => new Set(names).size === names.length;

const layoutSchema = z
  .strictObject({
    x: z.int().min(0),
    y: z.int().min(0).max(1000),
    w: z.int().min(PANEL_SIZE_LIMITS.minW),
    h: z.int().min(PANEL_SIZE_LIMITS.minH).max(PANEL_SIZE_LIMITS.maxH),
  })
  .refine(({ x, w }) => x + w <= GRID_COLUMN_COUNT, `x + w must be at most ${GRID_COLUMN_COUNT}, the grid's width`);

/** A filter that applies to every metric. */
export const sharedFilterSchema = filterSchema.superRefine((filter, context) => {
  for (const dimension of Object.keys(filter) as Dimension[]) {
    if (getDimensionError("requests", dimension))
      context.addIssue(`${dimension} applies only to some metrics, so it can filter only a panel of those metrics`);
  }
});

const PANEL_SHAPE = { title: nameSchema, layout: layoutSchema.optional() };
const QUERY_SHAPE = {
  ...PANEL_SHAPE,
  metrics: z.array(metricSchema).min(1).max(8).refine(hasNoDuplicates, "names a metric twice"),
  filter: filterSchema.default({}),
};
const groupBySchema = z.array(dimensionSchema).max(4).refine(hasNoDuplicates, "names a label twice").default([]);
const rowLimitSchema = z.int().min(1).max(100).default(10);
const STATUS_SHAPE = { ...PANEL_SHAPE, filter: sharedFilterSchema.default({}), limit: rowLimitSchema };

function checkPanelDimensions(
  { metrics, group_by = [], filter }: { metrics: MetricName[]; group_by?: Dimension[]; filter: object },
  context: z.RefinementCtx,
): void {
  for (const dimension of new Set([...group_by, ...(Object.keys(filter) as Dimension[])])) {
    const message = metrics.map((metric) => getDimensionError(metric, dimension)).find(Boolean);
    if (message) context.addIssue({ code: "custom", path: ["metrics"], message });
  }
}

export const panelSchema = z.discriminatedUnion(
  "type",
  [
    z
      .strictObject({
        type: z.literal("timeseries"),
        ...QUERY_SHAPE,
        group_by: groupBySchema,
        limit: z.int().min(1).max(MAX_PANEL_SERIES).default(8),
        style: z.enum(["line", "bar"]).default("line"),
      })
      .superRefine(checkPanelDimensions)
      .refine(({ metrics }) => new Set(metrics.map((metric) => METRICS[metric].unit)).size <= 1, {
        path: ["metrics"],
        error: "must have the same unit, because they share one axis",
      }),
    z.strictObject({ type: z.literal("stat"), ...QUERY_SHAPE }).superRefine(checkPanelDimensions),
    z
      .strictObject({ type: z.literal("table"), ...QUERY_SHAPE, group_by: groupBySchema, limit: rowLimitSchema })
      .superRefine(checkPanelDimensions),
    z.strictObject({ type: z.literal("headroom"), ...STATUS_SHAPE }),
    z.strictObject({ type: z.literal("slo"), slo: nameSchema.describe("The SLO's name or id"), ...STATUS_SHAPE }),
  ],
  "expected timeseries, stat, table, headroom or slo",
);

export const dashboardSchema = z.strictObject({
  name: nameSchema,
  range: z
    .string()
    .refine(
      isRelativeRange,
      `expected a duration from 1m to ${MAX_RANGE_DAYS}d, or one of ${Object.keys(CALENDAR_RANGES).join(", ")}`,
    )
    .default("24h"),
  timezone: timezoneSchema.nullable().default(null).describe("Of display links; by default, the reporting time zone"),
  filter: sharedFilterSchema.default({}),
  panels: z.array(panelSchema).max(MAX_PANELS).default([]),
});

export const newDisplayLinkSchema = z.strictObject({
  name: nameSchema.describe("Where the link is used"),
  dashboard: nameSchema.describe("The dashboard's id or name"),
});

export const displayLinkSchema = newDisplayLinkSchema.extend({
  id: z.string(),
  created_by: z.string(),
  created_at: z.string(),
});

export type Panel = z.output<typeof panelSchema>;
export type PanelInput = z.input<typeof panelSchema>;
export type DashboardSpec = z.output<typeof dashboardSchema>;
export type StoredDashboard = DashboardSpec & { id: string };
export type NewDisplayLink = z.output<typeof newDisplayLinkSchema>;
export type DisplayLink = z.output<typeof displayLinkSchema>;
