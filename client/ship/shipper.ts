import type { ShipperOptions, ShippingStats } from "../api/types.ts";
import { asObject, asPositiveInteger, type JsonObject, parseObject } from "../call/json.ts";
import { describeFailure } from "../call/wire.ts";
import { type LoadlineConnection, suggestFix } from "./connection.ts";
import { postBlocking } from "./exit.ts";
import type { NativeRecord } from "./records.ts";

const INGEST_PATH = "/api/v1/ingest";
const BATCH_SIZE = 500;
const INTERVAL_MS = 500;
const POST_TIMEOUT_MS = 15_000;
const MAX_BACKOFF_MS = 10_000;

function parseIngestResult(body: string): JsonObject | undefined {
  const response = parseObject(body);
  return typeof response?.accepted === "number" ? response : undefined;
}

/** Sends records in batches. It never throws, and neither its timers nor its sockets keep the process alive. */
export class Shipper {
  private readonly connection: LoadlineConnection;
  /** A batch stays here until Loadline acknowledges it. Resending is safe, because records are deduplicated by key. */
  private readonly buffer: NativeRecord[] = [];
  private readonly counts = { sent: 0, dropped: 0, rejected: 0 };
  private timer: NodeJS.Timeout | undefined;
  private posting: Promise<boolean> | undefined;
  private failures = 0;
  private closed = false;
  private readonly options: ShipperOptions;

  constructor(connection: LoadlineConnection, options: ShipperOptions) {
    this.connection = connection;
    this.options = options;
  }

  get stats(): ShippingStats {
    return { ...this.counts, buffered: this.buffer.length };
  }

  add(record: NativeRecord): void {
    if (this.buffer.length >= (this.options.max_buffered ?? 20_000)) {
      this.counts.dropped++;
      this.connection.emitWarning("full", "its buffer is full, so new records are dropped");
      return;
    }
    this.buffer.push(record);
    if (this.buffer.length === BATCH_SIZE && this.failures === 0) this.schedulePost(0);
    else if (!this.timer) this.schedulePost(INTERVAL_MS);
  }

  /** Resolves to whether Loadline acknowledged every record added so far within `timeoutMs`. */
  async flush(timeoutMs: number): Promise<boolean> {
    let timer: NodeJS.Timeout | undefined;
    const timeout = new Promise<false>((resolve) => {
      timer = setTimeout(resolve, timeoutMs, false);
    });
    // One batch more than the buffer needs, as the one under way may be short.
    let batches = Math.ceil(this.buffer.length / BATCH_SIZE) + 1;
    let acknowledged = true;
    while (acknowledged && this.buffer.length > 0 && batches-- > 0)
      acknowledged = await Promise.race([this.startPost(), timeout]);
    clearTimeout(timer);
    return acknowledged;
  }

  /** For a process that is ending and can no longer wait for a promise. */
  flushBlocking(timeoutMs: number): void {
    if (this.buffer.length === 0) return;
    const ingestResult = parseIngestResult(
      postBlocking(
        this.connection.baseUrl + INGEST_PATH,
        this.connection.headers,
        JSON.stringify(this.buffer),
        timeoutMs,
      ),
    );
    if (ingestResult) this.recordIngestResult(this.buffer.splice(0).length, ingestResult);
  }

  /** Stops retrying. Records of calls that are still in flight get one delivery attempt each. */
  close(): void {
    this.closed = true;
    if (this.buffer.length > 0)
      this.connection.emitWarning("closed", `it closed with ${this.buffer.length} records unsent`);
    this.counts.dropped += this.buffer.length;
    this.buffer.length = 0;
  }

  private schedulePost(delayMs: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.timer = undefined;
      if (this.buffer.length > 0) void this.startPost();
    }, delayMs).unref();
  }

  private startPost(): Promise<boolean> {
    this.posting ??= this.postBatch().then((retryAfterMs) => {
      this.posting = undefined;
      this.failures = retryAfterMs === undefined ? 0 : this.failures + 1;
      if (retryAfterMs === undefined) this.schedulePost(this.buffer.length >= BATCH_SIZE ? 0 : INTERVAL_MS);
      else if (this.closed) this.close();
      else {
        const backoff = Math.min(MAX_BACKOFF_MS, 250 * 2 ** this.failures) * (0.5 + Math.random() / 2);
        this.schedulePost(Math.max(Math.min(retryAfterMs, 60_000), backoff));
      }
      return retryAfterMs === undefined;
    });
    return this.posting;
  }

  /** Resolves to the minimum delay before the batch is retried, or `undefined` when it was acknowledged. */
  private async postBatch(): Promise<number | undefined> {
    const batch = this.buffer.slice(0, BATCH_SIZE);
    const { origin } = this.connection;
    try {
      const { status, retryAfter, body } = await this.connection.sendRequest(
        "POST",
        INGEST_PATH,
        JSON.stringify(batch),
        POST_TIMEOUT_MS,
      );
      const ingestResult = parseIngestResult(body);
      // Only an ingest result acknowledges a batch: an ingress may return 404, or even 200, while Loadline restarts.
      if (!ingestResult) {
        this.connection.emitWarning(
          "down",
          `${origin} answered ${status}${suggestFix(status)}; records are kept and retried`,
        );
        return Number(retryAfter) * 1000 || 0;
      }
      if (this.buffer[0] === batch[0])
        this.recordIngestResult(this.buffer.splice(0, batch.length).length, ingestResult);
      return undefined;
    } catch (error) {
      this.connection.emitWarning(
        "down",
        `cannot reach ${origin} (${describeFailure(error)}); records are kept and retried`,
      );
      return 0;
    }
  }

  private recordIngestResult(recordCount: number, ingestResult: JsonObject): void {
    const rejected = asPositiveInteger(ingestResult.rejected) ?? 0;
    this.counts.sent += recordCount - rejected;
    this.counts.rejected += rejected;
    const firstError = Array.isArray(ingestResult.errors) ? asObject(ingestResult.errors[0]) : undefined;
    if (rejected > 0)
      this.connection.emitWarning("rejected", `a record was rejected: ${firstError?.field}: ${firstError?.message}`);
  }
}
