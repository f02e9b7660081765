import { MINUTE } from "#lib/util/index.ts";

interface PendingRetry {
  notBefore: number;
  retryCount: number;
  /** Already counted as early, on the evidence of an equal body alone. */
  presumed: boolean;
}

/** Timers fire a little early. */
const TIMER_TOLERANCE_MS = 5;
const MAX_CALLERS = 50_000;
const RETENTION_MS = 5 * MINUTE;

/**
 * Counts retries sent before their retry-after has elapsed. A caller is identified by its API key and request body.
 * The SDKs' retry count distinguishes a retry from another caller's identical request.
 */
export class EarlyRetryCounter {
  count = 0;
  private readonly pendingByCaller = new Map<string, PendingRetry[]>();

  /** `retryCount` is 0 for a first attempt, or if the caller does not send it. */
  recordArrival(caller: string, retryCount: number, now: number): void {
    const pending = this.pendingByCaller.get(caller) ?? [];
    const candidates = pending.filter((entry) => (retryCount ? entry.retryCount === retryCount - 1 : !entry.presumed));
    const entry = candidates.reduce((a, b) => (b.notBefore < a.notBefore ? b : a), candidates[0] as PendingRetry);
    if (!entry) return;

    const early = now + TIMER_TOLERANCE_MS < entry.notBefore;
    this.count += Number(early) - Number(entry.presumed);
    if (early && !retryCount) entry.presumed = true;
    else pending.splice(pending.indexOf(entry), 1);
  }

  recordRetryAfter(caller: string, retryCount: number, now: number, retryAfterMs: number): void {
    const pending = (this.pendingByCaller.get(caller) ?? []).filter((entry) => entry.notBefore > now - RETENTION_MS);
    this.pendingByCaller.delete(caller);
    this.pendingByCaller.set(caller, [
      ...pending.slice(-999),
      { notBefore: now + retryAfterMs, retryCount, presumed: false },
    ]);
    if (this.pendingByCaller.size > MAX_CALLERS)
      this.pendingByCaller.delete(this.pendingByCaller.keys().next().value as string);
  }
}
