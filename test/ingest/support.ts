import { readFileSync } from "node:fs";
import { ValidationError } from "#ingest/core/validation-error.ts";
import { decodeJsonRecords } from "#ingest/formats/decode.ts";
import type { LogFormat } from "#ingest/formats/format.ts";
import { readRecord } from "#ingest/formats/native/read-record.ts";
import { floorTo, formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";

export const readFixture = (name: string) =>
  readFileSync(new URL(`../fixtures/senders/${name}`, import.meta.url), "utf8");

/** Each entry of `body` as a normalized record, a `ValidationError`, or `undefined` if it is skipped. */
export function decodeBody(body: string | Buffer, format: LogFormat, now: number): any[] {
  const context = { now, retentionDays: 35, mapped: format.name !== "native" };
  return [...decodeJsonRecords([Buffer.from(body)], format)].map((record) =>
    record === undefined || record instanceof ValidationError ? record : readRecord(record, context),
  );
}

/** A whole minute of the recent past. */
export const RECENT_TIME = floorTo(Date.now() - 20 * MINUTE, MINUTE);

export async function runQuery(app: { post: Function }, metrics: string[], options: object = {}) {
  const range = { from: formatIsoTime(RECENT_TIME - 3 * HOUR), to: formatIsoTime(Date.now() + 2 * MINUTE) };
  const { status, body } = await app.post("/api/v1/query", { metrics, ...range, ...options });
  if (status !== 200) throw new Error(JSON.stringify(body));
  return body;
}

export const queryTotals = async (app: { post: Function }, metrics: string[], filter?: object) =>
  (await runQuery(app, metrics, { filter })).rows[0];

/** Reads a fixture, with its epoch and ISO times shifted so that the first is `RECENT_TIME`. */
export function readRecentFixture(name: string): string {
  const TIME = /"20\d\d-[\d-]+T[\d:.]+Z"|(?<=[": ])1[78]\d{8}(?=(?:\d{3}|\d{9}|\.\d+)?[",}\s])/g;
  let shift: number | undefined;
  return readFixture(name).replace(TIME, (text) => {
    const seconds = text[0] === '"' ? Date.parse(JSON.parse(text)) / 1000 : Number(text);
    shift ??= RECENT_TIME / 1000 - Math.floor(seconds);
    return text[0] === '"' ? JSON.stringify(new Date((seconds + shift) * 1000)) : String(seconds + shift);
  });
}
