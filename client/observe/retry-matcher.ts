import { createHash, randomUUID } from "node:crypto";
import { type ModelCall, toLabel } from "../call/call.ts";
import { type CallerSdk, getBackoffRange, getRetryCount } from "../call/caller.ts";
import type { HeaderMap } from "../call/wire.ts";

/** A failed attempt that its caller is expected to repeat. */
export interface ExpectedRetry<Payload> {
  /** The attempts that the caller has made so far. */
  attemptCount: number;
  endedAt: number;
  earliest: number;
  latest: number;
  expires: number;
  payload: Payload;
}

/** Timers fire a little early, and late on a busy machine. */
const EARLY_MS = 10;
export const LATE_MS = 1500;
/** The longer tolerance for a call that has a retry-count header. */
const COUNTED_LATE_MS = 60_000;
const MAX_CALLS = 20_000;
const MAX_EQUAL_CALLS = 2000;

/**
 * Recognises an SDK's retries, which have no id: a retry is an identical call that arrives in the expected backoff
 * range. Among identical calls that fail together, any pairing gives the same counts.
 */
export class RetryMatcher<Payload> {
  private readonly pending = new Map<string, ExpectedRetry<Payload>[]>();

  expectRetry(
    call: ModelCall,
    caller: CallerSdk,
    attemptCount: number,
    headers: HeaderMap,
    payload: Payload,
    now: number,
  ): ExpectedRetry<Payload> {
    const [minDelayMs, maxDelayMs] = getBackoffRange(
      caller,
      attemptCount,
      { request: call.headers, response: headers },
      now,
    );
    const latest = now + maxDelayMs;
    const expires = latest + (caller === "stainless" ? COUNTED_LATE_MS : LATE_MS);
    const retry = { attemptCount, endedAt: now, earliest: now + minDelayMs, latest, expires, payload };
    const key = hashCall(call);
    const candidates = (this.pending.get(key) ?? []).filter((other) => other.expires > now).slice(-MAX_EQUAL_CALLS);
    this.pending.delete(key);
    this.pending.set(key, [...candidates, retry]);
    this.evictExpired(now);
    return retry;
  }

  /** The failure that this call repeats, if any. */
  matchRetry(call: ModelCall, caller: CallerSdk, now: number): ExpectedRetry<Payload> | undefined {
    const count = getRetryCount(call.headers);
    if (count === 0 && caller !== "ai" && caller !== "litellm") return undefined;
    this.evictExpired(now);
    if (this.pending.size === 0) return undefined;
    const key = hashCall(call);
    const candidates = this.pending.get(key) ?? [];
    let best: ExpectedRetry<Payload> | undefined;
    for (const retry of candidates) {
      const isMatch =
        retry.expires > now && (count > 0 ? retry.attemptCount === count : now >= retry.earliest - EARLY_MS);
      if (isMatch && (!best || scoreCandidate(retry, now) < scoreCandidate(best, now))) best = retry;
    }
    if (best) candidates.splice(candidates.indexOf(best), 1);
    if (candidates.length === 0) this.pending.delete(key);
    return best;
  }

  private evictExpired(now: number): void {
    for (const [key, retries] of this.pending) {
      if (this.pending.size <= MAX_CALLS && retries.some((retry) => retry.expires > now)) return;
      this.pending.delete(key);
    }
  }
}

/** A lower score is a better match. Among due retries the most overdue is matched first, so that none expires. */
function scoreCandidate({ earliest, latest }: ExpectedRetry<unknown>, now: number): number {
  const isDue = now >= earliest - EARLY_MS && now <= latest + LATE_MS;
  return isDue ? latest - now : COUNTED_LATE_MS + Math.abs(latest - now);
}

/** A hash, so that neither the prompt nor the credential is kept. */
function hashCall({ url, headers, labels, context, body }: ModelCall): string {
  const credential = headers.authorization?.startsWith("AWS4-") ? "" : headers.authorization;
  const sender = [
    url,
    credential,
    headers["x-api-key"],
    headers["api-key"],
    labels,
    context.task_id,
    context.request_id,
  ];
  return createHash("sha256").update(JSON.stringify(sender)).update(body).digest("base64");
}

/** Numbers the attempts of requests whose `request_id` the application sets. */
export class AttemptCounter {
  private readonly attemptCounts = new Map<string, number>();

  /** The request id and attempt number of a call that matches no expected retry. */
  getNextPosition(call: ModelCall): { request_id: string; attempt: number } {
    const counted = getRetryCount(call.headers) + 1;
    const requestId = toLabel(call.context.request_id);
    if (requestId === null) return { request_id: randomUUID(), attempt: counted };
    const attempt = Math.max(counted, (this.attemptCounts.get(buildRequestKey(call, requestId)) ?? 0) + 1);
    this.recordAttempt(call, attempt);
    return { request_id: requestId, attempt };
  }

  recordAttempt(call: ModelCall, attempt: number): void {
    const requestId = toLabel(call.context.request_id);
    if (requestId === null) return;
    this.attemptCounts.set(buildRequestKey(call, requestId), attempt);
    if (this.attemptCounts.size > MAX_CALLS) this.attemptCounts.delete(this.attemptCounts.keys().next().value ?? "");
  }
}

const buildRequestKey = (call: ModelCall, requestId: string) => `${call.labels.tenant}\n${requestId}`;
