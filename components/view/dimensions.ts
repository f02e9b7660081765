import {
  type BuiltInDimension,
  type Dimension,
  type Filter,
  isAttemptDimension,
  isCustomDimension,
} from "#lib/model/index.ts";

const DIMENSION_NAMES: Record<BuiltInDimension, string> = {
  tenant: "Tenant",
  pool: "Pool",
  provider: "Provider",
  model: "Model",
  workload: "Workload",
  route: "Route",
  project: "Project",
  account: "Account",
  region: "Region",
  service_tier: "Service tier",
  throttle_class: "Throttle class",
  throttled_by: "Throttled by",
  status: "Status",
  sender: "Sender",
  queue: "Queue",
};

/** A custom dimension is displayed under its name in the API, which distinguishes it from a built-in one. */
export const formatDimension = (dimension: Dimension) =>
  isCustomDimension(dimension) ? dimension : DIMENSION_NAMES[dimension];

/** The query schema has the same list, but importing it would put zod in every page's bundle. */
export const ALL_DIMENSIONS = Object.keys(DIMENSION_NAMES) as Dimension[];

export const ATTEMPT_DIMENSIONS = ALL_DIMENSIONS.filter((dimension) => dimension !== "queue");

/** Those that every metric can be filtered by: the others describe only attempts or queues. */
export const TRAFFIC_DIMENSIONS = ATTEMPT_DIMENSIONS.filter((dimension) => !isAttemptDimension(dimension));

/** Keeps the conditions on `dimensions` and on custom dimensions, which apply to every page. */
export const pickFilter = (filter: Filter, dimensions: readonly Dimension[]): Filter =>
  Object.fromEntries(
    Object.entries(filter).filter(([key]) => isCustomDimension(key) || dimensions.includes(key as Dimension)),
  );

export const omitFilter = (filter: Filter, ...omitted: Dimension[]): Filter =>
  Object.fromEntries(Object.entries(filter).filter(([key]) => !omitted.includes(key as Dimension)));

export function isValueAllowed(filter: Filter, dimension: Dimension, value: string | null): boolean {
  const allowed = filter[dimension];
  return (
    !allowed ||
    (Array.isArray(allowed) ? allowed.some((candidate) => candidate === value) : !allowed.not.includes(value))
  );
}
