/** Log bins for percentiles. With this base, a bin's midpoint is within 1.97% of anything in it. */
const BASE = 1.04;
const INVERSE_LOG_BASE = 1 / Math.log(BASE);

/** Bin 0 holds zero; bin `n` holds whole numbers in `(BASE^(n-2), BASE^(n-1)]`. */
export const getBinIndex = (value: number) => (value <= 0 ? 0 : Math.ceil(Math.log(value) * INVERSE_LOG_BASE) + 1);

export const BIN_COUNT = getBinIndex(Number.MAX_SAFE_INTEGER) + 1;

const BIN_VALUES = Float64Array.from({ length: BIN_COUNT }, (_, bin) => {
  if (bin === 0) return 0;
  const upperBound = BASE ** (bin - 1);
  const hasSingleInteger = Math.floor(upperBound) - Math.floor(upperBound / BASE) === 1;
  return hasSingleInteger ? Math.floor(upperBound) : Number(((2 * upperBound) / (BASE + 1)).toPrecision(5));
});

export const getBinValue = (bin: number) => BIN_VALUES[bin]!;
