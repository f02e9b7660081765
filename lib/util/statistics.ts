export const sumBy = <Item>(items: readonly Item[], getValue: (item: Item) => number) =>
  items.reduce((total, item) => total + getValue(item), 0);

/** Returns 0 for an empty list. */
export const meanBy = <Item>(items: readonly Item[], getValue: (item: Item) => number) =>
  items.length === 0 ? 0 : sumBy(items, getValue) / items.length;

/** Uses the nearest-rank method. Returns `null` for an empty list. */
export const calculatePercentile = (values: readonly number[], percent: number) =>
  values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1] ?? null;

/** Returns the first item with the highest value. */
export function maxBy<Item>(items: readonly Item[], getValue: (item: Item) => number): Item | undefined {
  let best = items[0];
  for (const item of items) if (getValue(item) > getValue(best as Item)) best = item;
  return best;
}

/**
 * Returns the Chernoff lower confidence bound of a binomial probability: the lowest one under which `count` or more
 * events in `trials` is not rarer than `significance`. Unlike a normal approximation, it holds for small counts.
 */
export function calculateBinomialLowerBound(count: number, trials: number, significance: number): number {
  if (count <= 0) return 0;
  const rate = Math.min(1, count / trials);
  const maxDivergence = -Math.log(significance) / trials;
  let [low, high] = [0, rate];
  for (let step = 0; step < 40; step++) {
    const middle = (low + high) / 2;
    const divergence =
      rate * Math.log(rate / middle) + (rate < 1 ? (1 - rate) * Math.log((1 - rate) / (1 - middle)) : 0);
    if (divergence > maxDivergence) low = middle;
    else high = middle;
  }
  return low;
}
