import { UserError } from "#lib/util/index.ts";
import { isJsonObject, type JsonObject, parseObject, toObject } from "../core/fields.ts";
import { ValidationError } from "../core/validation-error.ts";
import { hasFieldAliases, resolveFieldName } from "../formats/native/names.ts";
import { normalizeRecord } from "../formats/native/normalize.ts";
import { readTime, WallClock } from "../formats/native/time.ts";
import { createZoneConverter } from "./dates.ts";
import { type ImportOptions, LABEL_PREFIX, readPairs } from "./options.ts";
import { UNREAD_VALUES } from "./reader.ts";

const NO_TIME = new ValidationError("ts", "is required in a file: choose its column with the map option (ts=COLUMN)");

const SUCCESS_WORD = /^(?:ok|success(?:ful)?|succeeded|completed?)$/i;
const THROTTLE_WORD = /^(?:throttled|rate[ _-]?limit(?:ed)?|too[ _-]many[ _-]requests)$/i;
const FAILURE_WORD = /^(?:error(?:ed)?|fail(?:ed|ure)?|time[ _-]?out|timed[ _-]out)$/i;

/** Replaces an outcome that `record.status` gives as a word with an HTTP status or an error. */
function convertStatusWord(record: Record<string, unknown>): void {
  if (typeof record.status !== "string") return;
  const word = record.status.trim();
  if (SUCCESS_WORD.test(word)) record.status = 200;
  else if (THROTTLE_WORD.test(word)) record.status = 429;
  else if (FAILURE_WORD.test(word)) Object.assign(record, { status: null, error: record.error || word.toLowerCase() });
}

/** Moves each `labels.NAME` of `record` into its `labels`, and returns the text of the fields that are not read. */
function collectExtraFields(record: Record<string, unknown>): string {
  const unread: string[] = [];
  for (const name in record) {
    if (name.startsWith(LABEL_PREFIX)) {
      const labels = parseObject(record.labels) ?? toObject(record.labels);
      record.labels = { ...labels, [name.slice(LABEL_PREFIX.length)]: record[name] };
    } else if (record[name] != null && resolveFieldName(name) === null) unread.push(JSON.stringify(record[name]));
  }
  return unread.sort().join("\0");
}

/** Returns the values of the `set` option, by field. */
export function readConstants(options: ImportOptions): JsonObject {
  const pairs = [...readPairs("set", options.set)];
  const constants = normalizeRecord(Object.fromEntries(pairs));
  if (constants instanceof ValidationError) throw new UserError(`In the set option, ${constants.message}`);
  return { ...constants, ...Object.fromEntries(pairs.filter(([field]) => field.startsWith(LABEL_PREFIX))) };
}

export type RecordPreparer = (entry: unknown) => unknown;

/** The returned function assigns `constants` to a record and converts its `ts` to epoch milliseconds. */
export function createRecordPreparer(constants: JsonObject, zone: string | undefined): RecordPreparer {
  const convertLocalTime = createZoneConverter(zone);
  return (entry) => {
    if (!isJsonObject(entry) || entry instanceof ValidationError) return entry;
    const input: Record<string | symbol, unknown> = Object.assign(entry, constants);
    const unreadFields = collectExtraFields(input);
    const record = hasFieldAliases(input) ? normalizeRecord(input) : input;
    if (record instanceof ValidationError) return record;
    if (record.ts == null || record.ts === "") return NO_TIME;
    const parsedTime = record.ts instanceof WallClock ? record.ts : readTime(record.ts);
    const ts = parsedTime instanceof WallClock ? convertLocalTime(parsedTime) : parsedTime;
    if (ts instanceof ValidationError) return ts;
    convertStatusWord(record);
    return Object.assign(record, { ts, [UNREAD_VALUES]: input[UNREAD_VALUES] ?? unreadFields });
  };
}
