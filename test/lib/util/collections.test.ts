import * as fc from "fast-check";
import { expect, test } from "vitest";
import { selectTop } from "#lib/util/collections.ts";

test("selectTop returns the first items of a full sort", () => {
  const limits = fc.oneof(fc.integer({ min: 1, max: 12 }), fc.constant(Infinity));
  const ascending = (a: number, b: number) => a - b;
  const property = fc.property(fc.array(fc.nat(40), { size: "large" }), limits, (numbers, limit) => {
    expect(selectTop(numbers, limit, ascending)).toEqual(numbers.toSorted(ascending).slice(0, limit));
  });
  return fc.assert(property, { seed: 4290 });
});
