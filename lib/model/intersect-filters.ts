import type { Dimension } from "./dimensions.ts";
import type { Filter } from "./filter.ts";

type Condition = NonNullable<Filter["tenant"]>;

function intersectConditions(a: Condition, b: Condition): Condition {
  if (Array.isArray(a)) {
    const listedValues = new Set(Array.isArray(b) ? b : b.not);
    return a.filter((value) => listedValues.has(value) === Array.isArray(b));
  }
  return Array.isArray(b) ? intersectConditions(b, a) : { not: [...new Set([...a.not, ...b.not])] };
}

/** Returns the filter that matches the records that both `a` and `b` match. */
export function intersectFilters(a: Filter, b: Filter): Filter {
  const intersection = { ...a };
  for (const [dimension, condition] of Object.entries(b) as [Dimension, Condition][]) {
    const other = a[dimension];
    intersection[dimension] = other ? intersectConditions(other, condition) : condition;
  }
  return intersection;
}
