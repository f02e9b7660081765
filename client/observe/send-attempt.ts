import type { ModelCall } from "../call/call.ts";
import { decodeBody, type HttpResponse, isSuccessStatus, readAll, type Transport } from "../call/wire.ts";
import { Attempt, type AttemptOutcome, type AttemptPosition, parseOutcome, toFailureOutcome } from "./attempt.ts";
import type { StreamUsageOption } from "./stream-usage.ts";
import { WatchedBody } from "./watched-body.ts";

/** An attempt's state once a response can be returned: complete, or with its stream still open. */
export type AttemptResult = { attempt: Attempt } & (
  | { kind: "whole"; response: HttpResponse<Uint8Array>; outcome: AttemptOutcome }
  | { kind: "stream"; response: HttpResponse<WatchedBody> }
  | { kind: "thrown"; error: unknown; outcome: AttemptOutcome }
);

/** Makes one call to the provider. It never rejects. */
export async function sendAttempt(
  call: ModelCall,
  position: AttemptPosition,
  send: Transport,
  streamUsage: StreamUsageOption,
): Promise<AttemptResult> {
  const bodyWithUsage = streamUsage.buildBody(call);
  const attempt = new Attempt(call, position);
  try {
    const response = await send(bodyWithUsage === undefined ? call : { ...call, body: bodyWithUsage });
    attempt.recordResponse(response);
    if (isStream(call, response)) {
      const body = new WatchedBody(response, attempt, bodyWithUsage !== undefined);
      return { kind: "stream", attempt, response: { ...response, body } };
    }
    attempt.recordFirstByte();
    const body = await readAll(response.body);
    if (bodyWithUsage !== undefined && streamUsage.detectRejection(call, response.status, decodeBody(body))) {
      return await sendAttempt(call, position, send, streamUsage);
    }
    const outcome = parseOutcome(call, response.status, body);
    attempt.recordOutcome(outcome);
    return { kind: "whole", attempt, response: { ...response, body }, outcome };
  } catch (error) {
    const outcome = toFailureOutcome(error);
    attempt.recordOutcome(outcome);
    return { kind: "thrown", attempt, error, outcome };
  }
}

function isStream(call: ModelCall, { status, headers }: HttpResponse): boolean {
  if (!isSuccessStatus(status)) return false;
  const contentType = headers["content-type"];
  if (contentType === undefined) return call.stream;
  // Gemini can stream one JSON array. Elsewhere, a JSON response to a stream request is complete, and often an error.
  if (contentType.includes("application/json")) return call.stream && call.api === "gemini";
  return call.stream || !contentType.startsWith("text/plain");
}
