import { createHash } from "node:crypto";
import { formatIsoTime, MINUTE } from "#lib/util/time.ts";
import type { TestServer } from "#test/support/server.ts";
import { RECENT_TIME } from "../support.ts";

/** An input that was rebuilt from a public report, with model-labelled expectations. */
export interface FieldCase {
  name: string;
  source: string;
  path: string;
  body: unknown;
  /** By metric name, `record.FIELD` (of every record), `reading.KIND.FIELD`, or `pools` (their count). */
  expect: Record<string, unknown>;
}

const START = RECENT_TIME + 10_000;

/** Replaces `{{tenant}}`, `{{trace:NAME}}`, `{{span:NAME}}`, and times such as `{{iso}}` and `{{ns+250}}`. */
function fillPlaceholders(body: unknown, tenant: string): string {
  return JSON.stringify(body).replace(/\{\{(\w+)(?:[:+](\w+))?\}\}/g, (_, kind: string, argument = "0") => {
    if (kind === "tenant") return tenant;
    if (kind === "iso") return formatIsoTime(START + Number(argument));
    if (kind === "ns") return `${START + Number(argument)}000000`;
    return createHash("sha256")
      .update(`${tenant}/${argument}`)
      .digest("hex")
      .slice(0, kind === "trace" ? 32 : 16);
  });
}

function readRecordValue(key: string, records: any[]): unknown {
  if (key === "pools") return new Set(records.map(({ pool }) => pool)).size;
  const [source, name, field] = key.split(".");
  const values = records.map((record) =>
    source === "record" ? record[name] : (record.readings.find(({ kind }) => kind === name)?.[field] ?? null),
  );
  const distinct = [...new Set(values)];
  return distinct.length === 1 ? distinct[0] : distinct;
}

/** Sends `fieldCase` under a tenant of its own, and returns the actual value of each key of its `expect`. */
export async function runFieldCase(server: TestServer, { name, path, body, expect }: FieldCase) {
  const response = await server.post(path, fillPlaceholders(body, name));
  if (response.status !== 200) throw new Error(`${path} returned ${response.status}: ${JSON.stringify(response.body)}`);
  const scope = {
    from: formatIsoTime(RECENT_TIME),
    to: formatIsoTime(RECENT_TIME + MINUTE),
    filter: { tenant: [name] },
  };
  const keys = Object.keys(expect);
  const metrics = keys.filter((key) => key !== "pools" && !key.includes("."));
  const { records } = (await server.post("/api/v1/records", scope)).body;
  const row = metrics.length > 0 && (await server.post("/api/v1/query", { ...scope, metrics })).body.rows[0];
  return Object.fromEntries(keys.map((key) => [key, metrics.includes(key) ? row[key] : readRecordValue(key, records)]));
}

export const toOtlpAttributes = (attributes: Record<string, unknown>) =>
  Object.entries(attributes).map(([key, value]) => ({
    key,
    value: {
      [typeof value === "number" ? "doubleValue" : typeof value === "boolean" ? "boolValue" : "stringValue"]: value,
    },
  }));
