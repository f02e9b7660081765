import type { ModelCall } from "../call/call.ts";
import { detectCallerSdk, isRetriedBySdk } from "../call/caller.ts";
import { type CallerResponse, isSuccessStatus, type Transport } from "../call/wire.ts";
import type { AttemptRecord, NativeRecord } from "../ship/records.ts";
import type { AttemptPosition } from "./attempt.ts";
import { AttemptCounter, LATE_MS, RetryMatcher } from "./retry-matcher.ts";
import { sendAttempt } from "./send-attempt.ts";
import { StreamUsageOption } from "./stream-usage.ts";

/** A failure is held back this long at most, to learn whether a retry follows it. */
const MAX_HOLD_MS = 10_000;

/** Records every call and leaves retrying to the caller. */
export class Observer {
  private readonly retryMatcher = new RetryMatcher<AttemptRecord>();
  private readonly attemptCounter = new AttemptCounter();
  private readonly streamUsage = new StreamUsageOption();
  private readonly pendingFailures = new Map<AttemptRecord, NodeJS.Timeout>();
  private readonly reportRecord: (record: NativeRecord) => void;

  constructor(reportRecord: (record: NativeRecord) => void) {
    this.reportRecord = reportRecord;
  }

  async executeCall(call: ModelCall, send: Transport): Promise<CallerResponse> {
    const caller = detectCallerSdk(call.headers, call.via !== undefined);
    const retry = this.retryMatcher.matchRetry(call, caller, Date.now());
    let position: AttemptPosition = this.attemptCounter.getNextPosition(call);
    if (retry) {
      this.reportFailure(retry.payload, false);
      const attempt = Math.max(position.attempt, retry.payload.attempt + 1);
      position = {
        request_id: retry.payload.request_id,
        attempt,
        retry_delay_ms: Math.max(0, Date.now() - retry.endedAt),
      };
    }

    const result = await sendAttempt(call, position, send, this.streamUsage);
    const { record } = result.attempt;
    if (result.kind === "stream") {
      void result.response.body.ended.then(() => this.reportRecord(markFinal(call, record)));
      return result.response;
    }
    const { status, headers = {} } = result.kind === "whole" ? result.response : {};
    if (record.error !== undefined && isRetriedBySdk(caller, status, headers)) {
      const now = Date.now();
      const { latest } = this.retryMatcher.expectRetry(
        call,
        caller,
        retry ? retry.attemptCount + 1 : position.attempt,
        headers,
        record,
        now,
      );
      this.deferFailure(call, record, latest + LATE_MS - now);
    } else this.reportRecord(markFinal(call, record));
    if (result.kind === "thrown") throw result.error;
    return result.response;
  }

  /** Reports the deferred failures. If `isExiting`, no retry can follow, so they are marked final. */
  flushFailures(isExiting: boolean): void {
    for (const record of this.pendingFailures.keys()) this.reportFailure(record, isExiting || undefined);
  }

  private deferFailure(call: ModelCall, record: AttemptRecord, timeoutMs: number): void {
    if (timeoutMs > MAX_HOLD_MS || call.context.request_id !== undefined) this.reportRecord(record);
    else this.pendingFailures.set(record, setTimeout(() => this.reportFailure(record, true), timeoutMs).unref());
  }

  private reportFailure(record: AttemptRecord, final: boolean | undefined): void {
    const timer = this.pendingFailures.get(record);
    if (!timer) return;
    clearTimeout(timer);
    this.pendingFailures.delete(record);
    this.reportRecord({ ...record, final });
  }
}

/** Sets `record.final`, except on a failure with an application-set `request_id`, which the application may retry. */
export function markFinal(call: ModelCall, record: AttemptRecord): AttemptRecord {
  const succeeded = record.error === undefined && isSuccessStatus(record.status ?? 0);
  if (succeeded || call.context.request_id === undefined) record.final = true;
  return record;
}
