import { getTableColumns } from "drizzle-orm";
import { expect, test } from "vitest";
import { rollups, series } from "#db/schema/rollups.ts";
import { LABELS } from "#lib/model/labels.ts";
import { MEASURES } from "#lib/model/measures.ts";

test("the series table has one column for each label", () => {
  const { id, kind, throttle_class, throttled_by, queue, limit, pool, digest, last_day, ...labelColumns } =
    getTableColumns(series);
  expect(Object.keys(labelColumns)).toEqual(LABELS);
});

test("the rollups table has one column for each measure", () => {
  const { tier, bucket, part, bytes, retracts, series, labels, ...measureColumns } = getTableColumns(rollups);
  expect(Object.keys(measureColumns).toSorted()).toEqual(MEASURES.toSorted());
});
