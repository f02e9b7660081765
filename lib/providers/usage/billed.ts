import { MAX_COST_USD } from "#lib/model/index.ts";
import { addCounts, type RawFields, toAmount, toFields } from "../fields.ts";

const XAI_TICKS_PER_USD = 1e10;

function readReportedCost(usage: RawFields): number | null {
  const ticks = toAmount(usage.cost_in_usd_ticks);
  if (ticks !== null) return ticks / XAI_TICKS_PER_USD;
  const cost = toAmount(usage.cost) ?? toAmount(toFields(usage.cost).total_cost ?? usage.estimated_cost);
  // With the customer's own key, `cost` is only OpenRouter's fee, and the upstream provider bills the rest.
  const upstreamCost = toAmount(toFields(usage.cost_details).upstream_inference_cost);
  if (usage.is_byok === true) return upstreamCost === null ? null : addCounts(cost, upstreamCost);
  return cost;
}

/** Returns the amount in dollars that `usage` says was billed, or `null`. */
export function readBilledCost(provider: string, usage: RawFields): number | null {
  const cost = readReportedCost(usage);
  // OpenRouter has free models. Other gateways report 0 for a model that they cannot price.
  return cost === null || cost > MAX_COST_USD || (cost === 0 && provider !== "openrouter") ? null : cost;
}
