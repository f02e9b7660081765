import * as fc from "fast-check";
import { expect, test } from "vitest";
import { type CapacityClaim, divideCapacity } from "#lib/quota/leases/fair-division.ts";
import { sumBy } from "#lib/util/statistics.ts";

const createClaim = (group: string, demand: number[], fields: Partial<CapacityClaim> = {}) => ({
  group,
  demand,
  priority: 0,
  weight: 1,
  ...fields,
});

test.each<[string, CapacityClaim[], number[]]>([
  [
    "small claims are met and the rest is shared",
    [createClaim("a", [0.1]), createClaim("b", [2]), createClaim("c", [9])],
    [0.1, 0.45, 0.45],
  ],
  ["a higher priority goes first", [createClaim("a", [5]), createClaim("b", [0.7], { priority: 1 })], [0.3, 0.7]],
  [
    "weights apply to groups, not to claims",
    [createClaim("a", [5]), createClaim("a", [5]), createClaim("b", [5], { weight: 3 })],
    [0.125, 0.125, 0.75],
  ],
  ["claims on different resources overlap", [createClaim("a", [4, 1]), createClaim("b", [1, 4])], [0.8, 0.2]],
])("%s", (_, claims, expected) => {
  const granted = divideCapacity(claims).map((fraction, index) => fraction * claims[index].demand[0]);
  expect(granted).toEqual(expected.map((amount) => expect.closeTo(amount, 6)));
});

test("never exceeds a resource, and leaves demand unmet only when one is exhausted", () => {
  const amount = fc.integer({ min: 0, max: 300 }).map((value) => value / 200);
  const claim = fc.record({
    group: fc.integer({ min: 0, max: 3 }),
    priority: fc.integer({ min: 0, max: 2 }),
    weight: fc.constantFrom(0.01, 1, 50),
    demand: fc.tuple(amount, amount),
  });
  const checkDivision = (claims: CapacityClaim[]) => {
    const fractions = divideCapacity(claims);
    const getUsage = (resource: number) =>
      sumBy([...claims.entries()], ([index, { demand }]) => demand[resource] * fractions[index]);
    const highestUsage = Math.max(getUsage(0), getUsage(1));
    expect(highestUsage).toBeLessThan(1 + 1e-9);
    if (fractions.some((fraction) => fraction < 1)) expect(highestUsage).toBeCloseTo(1, 4);
  };
  fc.assert(fc.property(fc.array(claim, { maxLength: 12 }), checkDivision), { seed: 1, numRuns: 300 });
});
