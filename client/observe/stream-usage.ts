import { getProviderProfile } from "#lib/providers/pure.ts";
import { isAwsSigned } from "../call/aws-signature.ts";
import { type ModelCall, setBodyField } from "../call/call.ts";
import { asObject } from "../call/json.ts";

/** A chat stream has no token counts unless `stream_options` requests them. Some servers reject that option. */
export class StreamUsageOption {
  private readonly unsupportedEndpoints = new Set<string>();

  /** Returns the body with `include_usage` set, or `undefined` when the call must be sent unchanged. */
  buildBody(call: ModelCall): string | undefined {
    if (call.api !== "chat" || !call.stream || !getProviderProfile(call.labels.provider).requestsStreamUsage)
      return undefined;
    const options = asObject(call.json.stream_options);
    const signed = isAwsSigned(call.headers);
    if (options?.include_usage === true || signed || this.unsupportedEndpoints.has(getEndpointUrl(call)))
      return undefined;
    return setBodyField(call, "stream_options", { ...options, include_usage: true });
  }

  /** Returns whether the response rejects the option. If so, later calls to that endpoint omit it. */
  detectRejection(call: ModelCall, status: number, body: string): boolean {
    if ((status !== 400 && status !== 422) || !/stream_options|include_usage/.test(body)) return false;
    this.unsupportedEndpoints.add(getEndpointUrl(call));
    return true;
  }
}

const getEndpointUrl = (call: ModelCall) => call.url.split("?", 1)[0] ?? call.url;
