import { type JsonObject, toObject, toText } from "#ingest/core/fields.ts";
import {
  getCallTarget,
  getMaxOutputTokens,
  getRequestedTier,
  normalizeProvider,
  parseServiceTier,
  resolveServiceTier,
} from "#lib/providers/index.ts";
import { getQuotaScope } from "../endpoint.ts";

/** The vendors whose SDKs are used to call other providers. */
const SDK_VENDORS = new Set(["openai", "anthropic"]);

/** A provider's name for a tier in `service_tier` is the tier that served the call. Any other name is the sender's own. */
function deriveServiceTier({ service_tier }: JsonObject, parameters: JsonObject): unknown {
  const served = parseServiceTier(service_tier);
  const isOwnName = served === null && service_tier != null && service_tier !== "auto";
  return isOwnName ? service_tier : resolveServiceTier(getRequestedTier(parameters), served);
}

/** Fills in the fields of an unvalidated attempt `record` that its `url` and `request_params` determine. */
export function deriveRequestFields(record: JsonObject): JsonObject {
  if (record.url == null && record.request_params == null) return record;
  const url = toText(record.url);
  const parameters = toObject(record.request_params);
  const target = url === undefined ? null : getCallTarget(url);
  const model = record.model ?? toText(parameters.model) ?? target?.model;
  const scope = getQuotaScope(url, toText(model) ?? "");
  const isSdkVendor = typeof record.provider === "string" && SDK_VENDORS.has(normalizeProvider(record.provider));
  return {
    ...record,
    provider: (isSdkVendor ? scope.provider : undefined) ?? record.provider ?? scope.provider ?? target?.dialect,
    model,
    account: record.account ?? scope.account,
    region: record.region ?? scope.region,
    service_tier: deriveServiceTier(record, parameters),
    max_tokens: record.max_tokens ?? getMaxOutputTokens(parameters),
  };
}
