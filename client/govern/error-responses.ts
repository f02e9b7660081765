import type { ThrottleClass } from "#lib/model/index.ts";
import type { HeaderMap, HttpResponse } from "../call/wire.ts";
import type { QueueRejection } from "./pool-types.ts";

/** Creates a Loadline error response in a shape that all the SDKs can parse. */
export function createErrorResponse(
  status: number,
  code: string,
  message: string,
  headers?: HeaderMap,
): HttpResponse<Uint8Array> {
  return {
    status,
    headers: { "content-type": "application/json", ...headers },
    body: Buffer.from(JSON.stringify({ type: "error", message, error: { type: "loadline_error", code, message } })),
  };
}

const formatSeconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;

export function formatRejection(
  pool: string,
  { refused, reason, expectedMs, queuedMs, isAborted }: QueueRejection,
): string {
  const causes = {
    deadline: `it would wait about ${formatSeconds(expectedMs)} and miss its deadline`,
    stale: `it waited ${formatSeconds(queuedMs)} and can no longer meet its deadline`,
    queue_full: "the queue is full",
    shutdown: "the governor is shutting down",
    override:
      reason === "paused" ? "an override has paused its tenant or workload" : "it exceeds the cap of an override",
    tenant_limit: "it exceeds the policy's limit for its tenant or workload",
  };
  const cause = isAborted
    ? `the caller cancelled it or timed out after ${formatSeconds(queuedMs)} in the queue`
    : causes[refused];
  const isWaiting = refused !== "shutdown" && reason !== "paused";
  return `Loadline did not send this call to ${pool}: ${cause}${isWaiting ? ` (waiting for: ${reason})` : ""}`;
}

export const getRejectionStatus = ({ refused }: QueueRejection) => (refused === "shutdown" ? 503 : 429);

export function createRejectionResponse(pool: string, rejection: QueueRejection): HttpResponse<Uint8Array> {
  const retryAfter = String(Math.max(1, Math.ceil(rejection.expectedMs / 1000)));
  const headers = { "retry-after": retryAfter, "x-loadline-refused": rejection.refused };
  return createErrorResponse(
    getRejectionStatus(rejection),
    `loadline_${rejection.refused}`,
    formatRejection(pool, rejection),
    headers,
  );
}

export function classifyRejection({ refused, reason }: QueueRejection): ThrottleClass | null {
  if (refused === "shutdown") return null;
  if (reason === "rpm" || reason === "concurrency") return reason;
  return reason.endsWith("tpm") ? "tpm" : "unknown";
}
