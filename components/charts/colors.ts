const PALETTE_SIZE = 8;

export const getSeriesColor = (index: number) => `var(--color-series-${index % PALETTE_SIZE})`;

/** Lives until the page is reloaded, so that a label has the same colour on every chart. */
const colorIndexCache = new Map<string, number>();

/** Maps each label to its cached colour, or to the next unused one if it has none or two `labels` collide. */
export function assignColors(labels: string[]): Map<string, string> {
  const colors = new Map<string, string>();
  const usedIndexes = new Set<number>();
  const cachedFirst = labels.toSorted().sort((a, b) => Number(colorIndexCache.has(b)) - Number(colorIndexCache.has(a)));
  for (const label of cachedFirst) {
    if (usedIndexes.size === PALETTE_SIZE) usedIndexes.clear();
    let index = colorIndexCache.get(label) ?? colorIndexCache.size % PALETTE_SIZE;
    while (usedIndexes.has(index)) index = (index + 1) % PALETTE_SIZE;
    usedIndexes.add(index);
    if (!colorIndexCache.has(label)) colorIndexCache.set(label, index);
    colors.set(label, getSeriesColor(index));
  }
  return colors;
}
