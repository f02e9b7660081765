import { z } from "zod";
import { ruleTestSchema } from "#lib/alerts/index.ts";
import { CONFIGURATION_SECTIONS, isSingleton } from "./sections/registry.ts";
import type { ConfigurationEntry } from "./sections/section.ts";

export const MAX_CONFIGURATION_BYTES = 16 * 2 ** 20;

export type Configuration = Record<string, ConfigurationEntry | ConfigurationEntry[] | undefined>;

const sectionSchemas = CONFIGURATION_SECTIONS.map(([name, section]) => {
  const listSchema = z.array(section.schema, `expected a list; for no entries, write ${name}: []`);
  return [name, (isSingleton(section) ? section.schema : listSchema).optional()] as const;
});

export const configurationSchema = z.strictObject(
  {
    ...Object.fromEntries(sectionSchemas),
    tests: z.array(ruleTestSchema).optional().describe("Rule tests, which are not stored"),
  },
  {
    error: (issue) =>
      `${issue.code === "unrecognized_keys" ? `unknown section ${JSON.stringify(issue.keys[0])}; ` : ""}expected a mapping with any of ${sectionSchemas.map(([name]) => name).join(", ")}`,
  },
) as unknown as z.ZodType<Configuration>;

export const applyRequestSchema = z.strictObject({
  files: z
    .array(
      z.strictObject({
        name: z
          .string()
          .regex(/^[^\p{Cc}\p{Cs}]{1,1000}$/u, "expected 1 to 1000 characters, without control characters")
          .describe("Shown beside the entries that the file manages"),
        configuration: configurationSchema,
      }),
    )
    .min(1)
    .max(1000),
  prune: z.boolean().default(false).describe("In each section that the files have, delete the entries that they lack"),
  dry_run: z.boolean().default(false),
});

const changeSchema = z.object({
  section: z.string(),
  type: z.string().describe("The singular noun for an entry of the section"),
  name: z.string(),
  before: z.record(z.string(), z.unknown()).nullable(),
  after: z.record(z.string(), z.unknown()).nullable(),
});

export const applyResultSchema = z.object({
  changes: z.array(changeSchema),
  unchanged: z.int(),
  unlisted: z.int().describe("How many stored entries `prune` would delete"),
  warnings: z.array(z.string()),
});

export const managedEntrySchema = z.object({ section: z.string(), name: z.string(), file: z.string() });

export type ApplyRequest = z.output<typeof applyRequestSchema>;
export type ApplyResult = z.output<typeof applyResultSchema>;
export type ConfigurationChange = z.output<typeof changeSchema>;
export type ManagedEntry = z.output<typeof managedEntrySchema>;
