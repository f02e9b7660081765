import { z } from "zod";

export const MAX_RETENTION_DAYS = 3650;

const dayCountSchema = z.int().min(1).max(MAX_RETENTION_DAYS);
const retentionFields = z.strictObject({ raw_days: dayCountSchema, rollup_days: dayCountSchema });

export const retentionSchema = retentionFields.refine((retention) => retention.rollup_days >= retention.raw_days, {
  path: ["rollup_days"],
  message: "rollups must be kept at least as long as raw records",
});

/** Bytes by retention period: that of raw records, or that of coarse rollups. */
const growthSchema = z.object({ raw: z.number(), rollups: z.number() });

export const storageSchema = z.object({
  retention: retentionFields,
  retention_version: z.string().describe("Send it as `version` with an edit to get 409 if retention has changed since"),
  pinned: z.array(retentionFields.keyof()).describe("The parts of retention that environment variables set"),
  deleted_before: z.iso
    .datetime()
    .nullable()
    .describe("Set while a shorter, earlier retention limits how old a record may be"),
  used_bytes: z.number(),
  other_bytes: z.number().describe("What does not grow with traffic"),
  days: z.array(growthSchema.extend({ day: z.iso.date() })).describe("Bytes that each UTC day takes, oldest first"),
  bytes_per_day: growthSchema.nullable().describe("Over the last week; null with under an hour of records"),
  forecast_bytes: z.number().nullable().describe("Where use levels off at this rate and retention"),
  free_bytes: z.number().nullable().describe("On the private cluster's disk; null with DATABASE_URL"),
  full_in_days: z.number().nullable().describe("Null when the forecast fits, or is unknown"),
});

export const diskStatusSchema = z.object({ disk_full: z.boolean() });

export type Retention = z.output<typeof retentionSchema>;
export type StorageReport = z.output<typeof storageSchema>;
export type DiskStatus = z.output<typeof diskStatusSchema>;
