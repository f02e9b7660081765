import { z } from "zod";
import { normalizeColumnCase, timezoneSchema } from "#lib/model/index.ts";
import { UserError } from "#lib/util/index.ts";
import { resolveFieldName } from "../formats/native/names.ts";

const text = z.string().regex(/^[^\0\p{Cs}]*$/u, "must not contain a NUL byte or broken Unicode");
const list = z.union([text, z.array(text)]).default([]);

const encodingSchema = z.string().transform((label, context) => {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    context.addIssue("expected the name of a text encoding, such as utf-8, windows-1252 or shift_jis");
    return z.NEVER;
  }
});

/** As the command line and the upload's query string give them. */
export const importOptionsSchema = z.object({
  name: text.max(255).optional().describe("The file's name, for the import history"),
  map: list.describe("field=COLUMN: read a field from a column of another name"),
  set: list.describe("field=VALUE: give every record this value"),
  ignore: list.describe("COLUMN: do not read this CSV column"),
  encoding: encodingSchema.default("utf-8").describe("The file's text encoding"),
  timezone: timezoneSchema.optional().describe("The zone of times that name none"),
  shift_to_now: z.union([z.boolean(), z.stringbool()]).default(false).describe("Make the last record recent"),
  date_order: z.enum(["dmy", "mdy"]).optional().describe("For CSV dates such as 01/02/2027"),
  decimal: z.enum(["point", "comma"]).optional().describe("For CSV numbers such as 1,234"),
});

export type ImportOptions = z.infer<typeof importOptionsSchema>;

export const LABEL_PREFIX = "labels.";

/** Returns the native field or the `labels.NAME` that `name` refers to; `null` if it is neither. */
export function resolveImportField(name: string): string | null {
  const [, prefix = "", label] = /^(labels)\.(.+)$/i.exec(name.trim()) ?? [];
  return label === undefined ? resolveFieldName(name) : LABEL_PREFIX + normalizeColumnCase(label, prefix);
}

/** Reads `field=text` pairs, by field. `map` also takes `date` and `time`, for a timestamp in two columns. */
export function readPairs(option: "map" | "set", input: string | string[]): Map<string, string> {
  const byField = new Map<string, string>();
  for (const pair of [input].flat()) {
    const [, name = "", text = ""] = /^([^=]*)=(.*)$/s.exec(pair) ?? [];
    const example = option === "map" ? "ts=TIMESTAMP" : "provider=azure";
    if (text.trim() === "") throw new UserError(`"${pair}" in the ${option} option must look like ${example}`);
    const field = option === "map" && (name === "date" || name === "time") ? name : resolveImportField(name);
    if (field === null) {
      throw new UserError(`"${name}" in the ${option} option is not a field. The field comes first, as in ${example}`);
    }
    if (byField.has(field)) throw new UserError(`${field} occurs twice in the ${option} option`);
    byField.set(field, text.trim());
  }
  return byField;
}
