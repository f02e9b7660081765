import { findUsageObject } from "#lib/providers/pure.ts";
import { asObject, type JsonObject } from "../call/json.ts";

/** The fields of a response that determine its cost. */
export interface ResponseFields {
  usage: JsonObject;
  model?: unknown;
  service_tier?: unknown;
}

/** The Responses API lists its web searches, which have a fee, in `output` and not in `usage`. */
function countWebSearches({ output }: JsonObject): number {
  if (!Array.isArray(output)) return 0;
  const isSearch = (item: JsonObject | undefined) =>
    item?.type === "web_search_call" && (asObject(item.action)?.type ?? "search") === "search";
  return output.map(asObject).filter(isSearch).length;
}

/** Reads a response `body`, or the part of a stream event that has its shape; `undefined` if it has no usage. */
export function readResponseFields(body: JsonObject): ResponseFields | undefined {
  const usage = findUsageObject(body);
  if (!usage) return undefined;
  const searchCount = countWebSearches(body);
  return {
    usage: searchCount > 0 ? { server_tool_use: { web_search_requests: searchCount }, ...usage } : usage,
    model: body.model ?? body.modelVersion,
    service_tier: body.service_tier ?? body.serviceTier,
  };
}

/** Combines the fields of successive stream events. Anthropic's last event repeats the input counts as `null`. */
export function mergeResponseFields(previous: ResponseFields | undefined, next: ResponseFields): ResponseFields {
  const reported = Object.entries(next.usage).filter(([, value]) => value !== null);
  return {
    usage: { ...previous?.usage, ...Object.fromEntries(reported) },
    model: next.model ?? previous?.model,
    service_tier: next.service_tier ?? previous?.service_tier,
  };
}
