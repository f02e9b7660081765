import type { ModelCall } from "../call/call.ts";
import { asNonEmptyString, asObject, parseObject } from "../call/json.ts";
import type { CallerResponse } from "../call/wire.ts";

/**
 * The `ai` package retries by status and ignores `x-should-retry`. It does pass on an error thrown by `fetch`, and
 * knows its own `APICallError` by these symbols, so the application still gets the error that it expects.
 */
export function createNonRetryableAiError(call: ModelCall, { status, headers }: CallerResponse, body: string): Error {
  const data = parseObject(body);
  const message =
    asNonEmptyString(asObject(data?.error)?.message) ?? asNonEmptyString(data?.message) ?? `HTTP ${status}`;
  return Object.assign(new Error(message), {
    name: "AI_APICallError",
    [Symbol.for("vercel.ai.error")]: true,
    [Symbol.for("vercel.ai.error.AI_APICallError")]: true,
    url: call.url,
    requestBodyValues: call.json,
    statusCode: status,
    responseHeaders: headers,
    responseBody: body,
    data,
    isRetryable: false,
  });
}
