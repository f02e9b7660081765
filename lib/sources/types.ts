import { z } from "zod";
import { METRIC_NAMES } from "#lib/query/index.ts";

/** A key of `FORMAT_TITLES` in ingest/formats/registry.ts. */
export type FormatName = string;

export const MAX_IGNORED_FIELDS = 20;

const recordErrorSchema = z.object({
  index: z.int().describe("The record's zero-based index in the body"),
  field: z.string().nullable().describe("null when the error applies to the whole record"),
  message: z.string(),
});

export const ingestResponseSchema = z.object({
  accepted: z.int(),
  duplicates: z.int(),
  rejected: z.int(),
  errors: z.array(recordErrorSchema).describe("The first 100"),
  skipped: z.int().optional().describe("Entries of a gateway's log that are not calls to a model"),
  gave_up: z.literal(true).optional().describe("Nearly every record was invalid, so the rest was not read"),
});

const locatedErrorsSchema = z.array(recordErrorSchema.extend({ place: z.string().describe("Such as `row 12`") }));

export const importResponseSchema = ingestResponseSchema.extend({
  id: z.int().nullable().describe("Its id in /api/v1/imports; null if nothing was stored"),
  errors: locatedErrorsSchema,
  format: z.string(),
  ignored_columns: z.array(z.string()),
  from: z.string().nullable().describe("The earliest time stored"),
  to: z.string().nullable(),
  shift_ms: z.int(),
  imported_before: z.boolean(),
  replaced: z.array(z.int()).describe("The removed imports of the same file with other options"),
});

const importColumnSchema = z.object({
  name: z.string(),
  field: z.string().nullable().describe("The field that is read from it, if any"),
  examples: z.array(z.string()),
});

export const importPreviewSchema = z.object({
  format: z.string(),
  columns: z.array(importColumnSchema).describe("Empty unless the file is CSV"),
  fields: z.array(z.string()).describe("The fields that a column can be mapped to"),
  mapping_error: z.string().nullable().describe("Why the columns cannot be assigned to fields"),
  records: z.array(z.record(z.string(), z.union([z.string(), z.number(), z.null()]))).describe("The first valid ones"),
  valid: z.int(),
  rejected: z.int(),
  errors: locatedErrorsSchema,
  truncated: z.boolean().describe("Only the start of the file was checked"),
  imported_before: z.boolean(),
});

export const importSummarySchema = z.object({
  id: z.int(),
  name: z.string().nullable(),
  key_id: z.int().describe("The key that sent it; 0 stands for the admin key, logins and the command line"),
  created_at: z.iso.datetime(),
  state: z.enum(["importing", "done", "removing"]).describe("An interrupted import or removal keeps its state"),
  format: z.string(),
  options: z.record(z.string(), z.unknown()),
  accepted: z.int(),
  duplicates: z.int(),
  rejected: z.int(),
  from: z.iso.datetime().describe("The earliest time stored"),
  to: z.iso.datetime(),
});

export const sourceSummarySchema = z.object({
  key_id: z.int().describe("0 stands for the admin key, logins and the command line"),
  name: z.string(),
  revoked: z.boolean(),
  format: z.string(),
  last_seen: z.iso.datetime(),
  accepted: z.int().describe("This and the next three count the last day"),
  duplicates: z.int(),
  rejected: z.int(),
  skipped: z.int(),
  delay_ms: z.number().nullable().describe("The steady-state lag of its records; null until measured"),
  clock_skew_ms: z.number().describe("How far its clock is ahead, or behind if negative; 0 if no skew is measurable"),
  missing: z
    .array(z.object({ fields: z.string(), metrics: z.array(z.enum(METRIC_NAMES)), note: z.string().optional() }))
    .describe(
      "Fields that none of its attempts had, or `usage` if any success lacked it, and the metrics that need them",
    ),
  ignored_fields: z
    .array(z.string())
    .describe("Top-level fields of the last day that were not read; move them under `labels`"),
  hides_retries: z.boolean(),
  unlinked: z.boolean().describe("Some failures could not be linked to their retries"),
  rejections: z.array(z.object({ at: z.iso.datetime(), field: z.string().nullable(), message: z.string() })),
  overflows: z.array(z.object({ label: z.string(), records: z.int() })).describe("Labels with too many values"),
});

export type SourceSummary = z.infer<typeof sourceSummarySchema>;
export type IngestResponse = z.infer<typeof ingestResponseSchema>;
export type ImportResponse = z.infer<typeof importResponseSchema>;
export type ImportColumn = z.infer<typeof importColumnSchema>;
export type ImportPreview = z.infer<typeof importPreviewSchema>;
export type ImportSummary = z.infer<typeof importSummarySchema>;
