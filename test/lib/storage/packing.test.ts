import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readIntegers, writeIntegers } from "#lib/storage/encoding/integers.ts";
import { ColumnAllocator } from "#lib/storage/encoding/typed-arrays.ts";
import { VarintReader, VarintWriter } from "#lib/storage/encoding/varint.ts";
import { getBinIndex, getBinValue } from "#lib/storage/rollups/bins.ts";
import { SparseHistogram } from "#lib/storage/rollups/sparse-histogram.ts";

const PROPERTY_OPTIONS = { seed: 4290, numRuns: 300 };

test("varints of any size round-trip", () => {
  const integers = fc.oneof(
    fc.integer(),
    fc.maxSafeInteger(),
    fc.maxSafeInteger().map((number) => number * 4096),
  );
  const property = fc.property(fc.array(integers, { minLength: 1 }), (numbers) => {
    const writer = new VarintWriter();
    for (const number of numbers) writer.writeSigned(number);
    const reader = new VarintReader(writer.flush()!);
    expect(numbers.map(() => reader.readSigned())).toEqual(numbers);
    expect(reader.done).toBe(true);
  });
  return fc.assert(property, PROPERTY_OPTIONS);
});

test("packed integers round-trip, at any width, offset and common divisor", () => {
  const scaled = fc
    .tuple(fc.nat(33), fc.constantFrom(0, -5, 1.8e12), fc.constantFrom(1, 3, 1000, 50_000))
    .chain(([width, base, scale]) =>
      fc.array(
        fc.integer({ min: 0, max: 2 ** width - 1 }).map((number) => base + scale * number),
        { maxLength: 70, size: "max" },
      ),
    );
  const mixed = fc.array(fc.oneof(fc.nat(3), fc.maxSafeInteger(), fc.constant(2 ** 70)), {
    maxLength: 40,
    size: "max",
  });
  const allocator = new ColumnAllocator();
  const property = fc.property(fc.array(fc.oneof(scaled, mixed), { minLength: 1 }), (sequences) => {
    const writer = new VarintWriter();
    for (const numbers of sequences) writeIntegers(writer, Float64Array.from(numbers), numbers.length);
    const reader = new VarintReader(writer.flush() ?? Buffer.alloc(0));
    const columns = sequences.map(({ length }) => {
      const decoded = new Float64Array(length);
      readIntegers(reader, decoded, length);
      return allocator.createColumn(decoded, length);
    });
    expect(columns.map((column) => [...column])).toEqual(sequences);
    expect(reader.done).toBe(true);
  });
  return fc.assert(property, PROPERTY_OPTIONS);
});

test("a bin represents its values within 2%", () => {
  let worst = 0;
  for (let value = 1; value < 1e14; value = Math.ceil(value * 1.0003))
    worst = Math.max(worst, Math.abs(getBinValue(getBinIndex(value)) / value - 1));
  expect(worst).toBeLessThan(0.02);
  expect(getBinValue(getBinIndex(0))).toBe(0);
});

test("a sparse histogram holds sorted totals for few, close and distant values", () => {
  const entries = fc.constantFrom(5, 2000, 1e12).chain((spread) =>
    fc.array(
      fc.tuple(
        fc.nat(3),
        fc.nat(60).map((step) => Math.round((step * spread) / 60)),
        fc.integer({ min: -2, max: 2 }),
      ),
      { size: "large" },
    ),
  );
  const property = fc.property(entries, (added) => {
    const weights = new SparseHistogram();
    for (const [cell, value, weight] of added) weights.add(cell, value, weight);
    for (const cell of [0, 1, 2, 3]) {
      const totals = new Map<number, number>();
      for (const [index, value, weight] of added)
        if (index === cell) totals.set(value, (totals.get(value) ?? 0) + weight);
      const actual = [];
      for (let index = weights.getStartIndex(cell); index < weights.getStartIndex(cell + 1); index++)
        actual.push([weights.values[index], weights.weights[index]]);
      expect(actual).toEqual([...totals].filter(([, weight]) => weight !== 0).sort(([a], [b]) => a - b));
    }
  });
  return fc.assert(property, PROPERTY_OPTIONS);
});
