import { expect, test } from "vitest";
import { calculateDemand } from "#components/pools/demand.ts";
import { LIMIT_KINDS } from "#lib/model/index.ts";
import type { LivePool } from "#lib/query/index.ts";

/** `loads` has the charged amount and the limit of each known limit kind. */
function createPool(loads: Record<string, [number, number]>, shared_with: string[] = []) {
  const gauges = LIMIT_KINDS.map((kind) => {
    const [charged = 0, value] = loads[kind] ?? [];
    return [kind, { charged, limit: value ? { value } : null }];
  });
  return { pool: "a", shared_with, gauges: Object.fromEntries(gauges) as LivePool["gauges"] };
}

const NO_RETRIES = { pool: "a", rpm: 7, demand_rpm: 7, quota_tpm: 900, demand_tpm: 900 };

test("without retries, demand is the current load against the tightest limit", () => {
  const pool = createPool({ rpm: [10, 100], input_tpm: [600, 1000], output_tpm: [10, 100] });
  expect(calculateDemand(pool, [NO_RETRIES])).toEqual({ share: 0.6, retryRatio: 0 });
});

test("retries are subtracted, also those of a pool on the same quota", () => {
  const rows = [NO_RETRIES, ...["b", "c"].map((pool) => ({ ...NO_RETRIES, pool, rpm: 21, quota_tpm: 2700 }))];
  expect(calculateDemand(createPool({ tpm: [3000, 1000] }, ["b"]), rows)).toEqual({ share: 1.5, retryRatio: 1 });
});

test("demand is unknown without a limit or without traffic", () => {
  expect(calculateDemand(createPool({}), [NO_RETRIES])?.share).toBeNull();
  expect(calculateDemand(createPool({ rpm: [0, 100] }), [])).toBeUndefined();
});
