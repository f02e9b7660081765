import { expect, test } from "vitest";
import { calculateStepEdges } from "#lib/query/metrics/steps.ts";
import { DAY, formatIsoTime, HOUR } from "#lib/util/time.ts";

const getStepEdges = (from: string, to: string, step: number, zone: string) =>
  calculateStepEdges(Date.parse(`${from}Z`), Date.parse(`${to}Z`), step, zone).map((edge) =>
    formatIsoTime(edge).slice(5, 16),
  );

test.each([
  [
    "half-hour zones",
    "2027-01-02T10:00",
    "2027-01-02T12:00",
    HOUR,
    "Asia/Kolkata",
    ["01-02T10:00", "01-02T10:30", "01-02T11:30", "01-02T12:00"],
  ],
  [
    "a 23-hour day",
    "2027-03-14T05:00",
    "2027-03-15T06:00",
    DAY,
    "America/New_York",
    ["03-14T05:00", "03-15T04:00", "03-15T06:00"],
  ],
  [
    "a 25-hour day",
    "2026-11-01T04:00",
    "2026-11-02T06:00",
    DAY,
    "America/New_York",
    ["11-01T04:00", "11-02T05:00", "11-02T06:00"],
  ],
  [
    "a repeated hour",
    "2026-11-01T05:00",
    "2026-11-01T08:00",
    HOUR,
    "America/New_York",
    ["11-01T05:00", "11-01T06:00", "11-01T07:00", "11-01T08:00"],
  ],
  [
    "a skipped midnight",
    "2026-09-05T04:00",
    "2026-09-07T04:00",
    DAY,
    "America/Santiago",
    ["09-05T04:00", "09-06T04:00", "09-07T03:00", "09-07T04:00"],
  ],
  [
    "weeks from Monday",
    "2027-01-02T00:00",
    "2027-01-12T00:00",
    7 * DAY,
    "UTC",
    ["01-02T00:00", "01-04T00:00", "01-11T00:00", "01-12T00:00"],
  ],
])("steps follow the time zone: %s", (_, from, to, step, zone, expected) => {
  expect(getStepEdges(from, to, step, zone)).toEqual(expected);
});
