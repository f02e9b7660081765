import { type Labels, MAX_LABEL_LENGTH } from "#lib/model/index.ts";
import {
  type ApiFormat,
  getCallTarget,
  getEndpointAccount,
  getMaxOutputTokens,
  getRequestedTier,
  normalizeProvider,
} from "#lib/providers/pure.ts";
import type { Context } from "../api/types.ts";
import { estimatePromptTokens } from "./estimate.ts";
import { asNonEmptyString, type JsonObject, parseObject } from "./json.ts";
import { decodeBody, type OutgoingRequest } from "./wire.ts";

/** A call to a model, as the caller made it. */
export interface ModelCall extends OutgoingRequest {
  json: JsonObject;
  context: Context;
  labels: Labels & { provider: string; model: string };
  api: ApiFormat;
  stream: boolean;
  estimated_tokens: number;
  max_tokens: number | undefined;
  /** The proxy's address as its caller wrote it, which pairs the record with that caller's own log. */
  via?: string;
}

/** Truncates `value` to `MAX_LABEL_LENGTH`, because ingest rejects a record with a longer label. */
export const toLabel = (value: unknown) =>
  value === undefined || value === null || value === "" ? null : String(value).slice(0, MAX_LABEL_LENGTH);

/**
 * `null` for anything but a JSON call that names a model: such calls are passed on unrecorded.
 * `hostProvider` is the default when neither `context` nor the host identifies the provider.
 */
export function describeCall(outgoing: OutgoingRequest, context: Context, hostProvider?: string): ModelCall | null {
  try {
    return parseModelCall(outgoing, context, hostProvider);
  } catch {
    // A body that overflows the stack is forwarded for the provider to reject.
    return null;
  }
}

function parseModelCall(outgoing: OutgoingRequest, context: Context, hostProvider?: string): ModelCall | null {
  const target = getCallTarget(outgoing.url);
  const json = target && parseObject(decodeBody(outgoing.body));
  const model = json && toLabel(asNonEmptyString(json.model) ?? target.model ?? asNonEmptyString(json.agent));
  if (!target || !json || !model) return null;
  const account = getEndpointAccount(target, model);
  return {
    // Listed explicitly: V8 is slow to add properties to an object literal that begins with a spread.
    url: outgoing.url,
    headers: outgoing.headers,
    body: outgoing.body,
    signal: outgoing.signal,
    json,
    context,
    labels: {
      provider: normalizeProvider(toLabel(context.provider) ?? target.provider ?? hostProvider ?? target.dialect),
      model,
      account: toLabel(context.account ?? account),
      region: toLabel(context.region ?? target.region),
      project: toLabel(context.project),
      route: toLabel(context.route),
      tenant: toLabel(context.tenant),
      workload: toLabel(context.workload),
      service_tier: getRequestedTier(json),
    },
    api: target.api,
    stream: target.streams || json.stream === true,
    estimated_tokens: estimatePromptTokens(json),
    max_tokens: getMaxOutputTokens(json),
  };
}

/** Returns the body with `field` set. A new field is spliced into the text, which preserves 64-bit integers. */
export function setBodyField(call: ModelCall, field: string, value: unknown): string {
  if (field in call.json) return JSON.stringify({ ...call.json, [field]: value });
  const text = decodeBody(call.body);
  return `${text.slice(0, text.lastIndexOf("}"))},${JSON.stringify({ [field]: value }).slice(1)}`;
}
