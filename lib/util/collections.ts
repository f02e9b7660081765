export function appendToGroup<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

/** Splits items, in order, into batches whose total weight is at most `limit`. A heavier item is a batch of its own. */
export function* splitIntoBatches<Item>(
  items: Iterable<Item>,
  limit: number,
  getWeight: (item: Item) => number = () => 1,
) {
  let batch: Item[] = [];
  let weight = 0;
  for (const item of items) {
    if (batch.length > 0 && weight + getWeight(item) > limit) {
      yield batch;
      batch = [];
      weight = 0;
    }
    batch.push(item);
    weight += getWeight(item);
  }
  if (batch.length > 0) yield batch;
}

/** The first `limit` items in sorted order. Most of a long list costs one comparison each. */
export function selectTop<Item>(items: Iterable<Item>, limit: number, compare: (a: Item, b: Item) => number): Item[] {
  const candidates: Item[] = [];
  let cutoff: Item | undefined;
  for (const item of items) {
    if (cutoff !== undefined && compare(item, cutoff) >= 0) continue;
    if (candidates.push(item) < 2 * limit) continue;
    candidates.sort(compare).length = limit;
    cutoff = candidates[limit - 1];
  }
  return candidates.sort(compare).slice(0, limit);
}
