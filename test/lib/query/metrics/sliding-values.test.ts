import * as fc from "fast-check";
import { expect, test } from "vitest";
import { SlidingValues } from "#lib/query/metrics/sliding-values.ts";

test("returns the ranked values of the window after any move", () => {
  const values = fc.array(fc.oneof(fc.integer({ min: -3, max: 3 }), fc.constant(Number.NaN)), {
    minLength: 30,
    maxLength: 30,
  });
  const moves = fc.array(fc.tuple(fc.integer({ min: -2, max: 3 }), fc.integer({ min: 5, max: 6 })));
  const property = fc.property(values, moves, (all, steps) => {
    const window = new SlidingValues(6);
    let from = 0;
    for (const [offset, length] of steps) {
      from = Math.min(24, Math.max(0, from + offset));
      window.moveTo(from, from + length, (minute) => all[minute]!);
      const windowValues = all.slice(from, from + length);
      const sorted = windowValues.filter((value) => !Number.isNaN(value)).sort((a, b) => a - b);
      expect(window.listChronologically()).toEqual(windowValues);
      for (const rank of [1, 3, 6]) {
        expect(window.getByRank(rank)).toBe(sorted.at(-rank) ?? Number.NaN);
        expect(window.getByRank(-rank)).toBe(sorted[rank - 1] ?? Number.NaN);
      }
    }
  });
  return fc.assert(property, { seed: 4290, numRuns: 200 });
});
