const MAX_ENTRIES = 5000;
const MAX_KEY_LENGTH = 256;

/**
 * Caches the results of `compute`. Senders choose the keys, so their count and length are bounded. A full cache is
 * emptied, because this runs many times per record and an LRU's bookkeeping would cost more than the lookup.
 */
export function memoizeByKey<T extends NonNullable<unknown> | null>(compute: (key: string) => T): (key: string) => T {
  const cache = new Map<string, T>();
  return (key) => {
    const cached = cache.get(key);
    if (cached !== undefined) return cached;
    const value = compute(key);
    if (cache.size === MAX_ENTRIES) cache.clear();
    if (key.length <= MAX_KEY_LENGTH) cache.set(key, value);
    return value;
  };
}
