import type { Capability } from "../api/policy.ts";
import { isAwsSigned } from "../call/aws-signature.ts";
import { describeCall, type ModelCall, setBodyField } from "../call/call.ts";
import { asObject } from "../call/json.ts";
import { decodeBody, type HeaderMap } from "../call/wire.ts";
import type { ResolvedFallback } from "./policy-schema.ts";

const PATHS = { chat: "/chat/completions", responses: "/responses", messages: "/messages" };
/** The headers forwarded to another server. An allowlist, because credentials have many header names. */
const NEUTRAL_HEADERS = [
  "content-type",
  "accept",
  "accept-encoding",
  "user-agent",
  "anthropic-version",
  "anthropic-beta",
];
/** These refer to what the first server has stored. */
const STORED_STATE = ["previous_response_id", "conversation", "container", "prompt"];
const ATTACHMENT = /"type":\s*"(image|image_url|input_image|input_audio|file|input_file|document)"/;

function getRequiredCapabilities({ json, body }: ModelCall): Capability[] {
  const format = asObject(
    json.response_format ?? asObject(json.text)?.format ?? json.output_format ?? asObject(json.output_config)?.format,
  );
  const capabilities: Capability[] = [];
  if ([json.tools, json.functions].some((tools) => Array.isArray(tools) && tools.length > 0))
    capabilities.push("tools");
  if (format && format.type !== "text") capabilities.push("structured_output");
  if (ATTACHMENT.test(decodeBody(body))) capabilities.push("attachments");
  return capabilities;
}

/** The call as it would go to `route`, or `null` if the route does not declare all that it needs. */
export function rerouteCall(call: ModelCall, route: ResolvedFallback): ModelCall | null {
  // Another model's embeddings or scores are not a substitute.
  if (!(call.api in PATHS)) return null;
  if (call.estimated_tokens + (call.max_tokens ?? 0) > route.context_tokens) return null;
  if (!getRequiredCapabilities(call).every((capability) => route.supports.includes(capability))) return null;
  // The signature covers the body, which names the model.
  if (!route.url && isAwsSigned(call.headers)) return null;
  const body = setBodyField(call, "model", route.model);
  const routed = route.url ? routeToOtherServer(call, route, route.url) : routeToSameServer(call, route);
  const reroutedCall = routed && describeCall({ ...routed.outgoing, body, signal: call.signal }, routed.context);
  return reroutedCall && { ...reroutedCall, via: call.via };
}

function routeToSameServer(call: ModelCall, route: ResolvedFallback) {
  // An Azure deployment is named in the path.
  const url = call.url.replace(/(?<=\/openai\/deployments\/)[^/]+/, encodeURIComponent(route.model));
  const context = { ...call.context, provider: call.labels.provider, account: route.account ?? call.context.account };
  return { outgoing: { url, headers: call.headers }, context };
}

function routeToOtherServer(call: ModelCall, route: ResolvedFallback, baseUrl: string) {
  if (call.api !== route.api || STORED_STATE.some((field) => call.json[field])) return null;
  const headers: HeaderMap = {};
  for (const name of NEUTRAL_HEADERS) if (call.headers[name]) headers[name] = call.headers[name];
  const key = route.api_key_env && process.env[route.api_key_env]?.trim();
  if (key && route.api === "messages") headers["x-api-key"] = key;
  else if (key) headers.authorization = `Bearer ${key}`;
  const url = new URL(baseUrl);
  url.pathname = url.pathname.replace(/\/+$/, "") + PATHS[route.api];
  const context = { ...call.context, provider: route.provider, account: route.account, region: undefined };
  return { outgoing: { url: url.href, headers }, context };
}
