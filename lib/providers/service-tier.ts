import { memoizeByKey } from "#lib/util/pure.ts";
import { toFields } from "./fields.ts";

export const STANDARD_TIER = "standard";

/** The providers' names for each tier that has a price or a quota of its own. */
const TIER_PATTERNS = [
  [STANDARD_TIER, /^(?:standard(?:_only)?|default|on_demand)$/],
  ["batch", /^batch$/],
  ["flex", /^(?:on_demand_)?flex$/],
  ["priority", /^(?:on_demand_)?priority$/],
  ["fast", /^fast$/],
  ["ultrafast", /^ultrafast$/],
  ["provisioned", /^(?:provisioned(?:_throughput)?|reserved)$/],
] as const;

const findTier = memoizeByKey(
  (name) => TIER_PATTERNS.find(([, pattern]) => pattern.test(name.toLowerCase()))?.[0] ?? null,
);

/** Converts a provider's tier name, or Bedrock's `{type}`, to Loadline's; `null` if it names none, as `auto` does. */
export function parseServiceTier(value: unknown): string | null {
  const name = typeof value === "string" ? value : toFields(value).type;
  return typeof name === "string" ? findTier(name) : null;
}

/**
 * Returns the `service_tier` label of a call. The `served` tier replaces the `requested` one, since providers downgrade
 * calls. It does not replace `batch`, whose results report the standard tier, nor a name of the sender's own.
 */
export function resolveServiceTier(requested: string | null, served: string | null): string | null {
  if (served === null || requested === "batch") return requested;
  if (served !== STANDARD_TIER) return served;
  return requested !== null && (parseServiceTier(requested) ?? STANDARD_TIER) === STANDARD_TIER ? requested : null;
}
