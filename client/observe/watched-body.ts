import { type BodyReader, type HttpResponse, ShutdownError } from "../call/wire.ts";
import { type Attempt, type AttemptOutcome, toFailureOutcome } from "./attempt.ts";
import { EventWatcher } from "./event-watcher.ts";

/** Passes a streamed body on as it comes, and ends its attempt when it ends. */
export class WatchedBody implements BodyReader {
  private readonly source: BodyReader;
  /** Absent for bodies that are not server-sent events, such as audio. */
  private readonly events: EventWatcher | undefined;
  private readonly peeked: Promise<Uint8Array | undefined>[] = [];
  private resolve: (outcome: AttemptOutcome) => void = () => {};
  readonly ended = new Promise<AttemptOutcome>((resolve) => {
    this.resolve = resolve;
  });
  outcome: AttemptOutcome | undefined;
  private readonly attempt: Attempt;

  constructor(response: HttpResponse, attempt: Attempt, hideUsage: boolean) {
    this.attempt = attempt;
    this.source = response.body;
    const type = response.headers["content-type"] ?? "text/event-stream";
    this.events = type.includes("text/event-stream") ? new EventWatcher(hideUsage) : undefined;
    attempt.call.signal?.addEventListener("abort", this.onAbort, { once: true });
  }

  read(): Promise<Uint8Array | undefined> {
    return this.peeked.shift() ?? this.readNextChunk();
  }

  cancel(): void {
    this.onAbort();
    this.source.cancel();
  }

  /** Reads ahead until output begins, for at most `limitMs`, so that an error in the opening events can be retried. */
  async peek(timeoutMs: number): Promise<void> {
    const { events } = this;
    if (!events) return;
    let timer: NodeJS.Timeout | undefined;
    const timeout = new Promise<"late">((resolve) => {
      timer = setTimeout(resolve, timeoutMs, "late");
    });
    while (!events.outputBegan && !this.outcome) {
      const chunk = this.readNextChunk();
      this.peeked.push(chunk);
      if ((await Promise.race([chunk.catch(() => undefined), timeout])) === "late") break;
    }
    clearTimeout(timer);
  }

  private async readNextChunk(): Promise<Uint8Array | undefined> {
    try {
      for (let chunk = await this.source.read(); chunk; chunk = await this.source.read()) {
        this.attempt.recordFirstByte();
        const forwarded = this.events ? this.events.write(chunk) : chunk;
        if (forwarded.length > 0) return forwarded;
      }
    } catch (error) {
      this.recordOutcome(toFailureOutcome(error));
      throw error;
    }
    const rest = this.events?.end();
    const expectsLastEvent = this.events && this.attempt.call.api !== "other";
    this.recordOutcome(expectsLastEvent ? { failure: "The stream ended before its last event" } : {});
    return rest;
  }

  /** Cancellation by the caller after output has begun is not a failure. A shutdown always is. */
  private readonly onAbort = () => {
    const reason: unknown = this.attempt.call.signal?.reason;
    if (reason instanceof ShutdownError) return this.recordOutcome(toFailureOutcome(reason));
    this.recordOutcome(
      this.events?.outputBegan === false ? { failure: "The caller cancelled the call or timed out" } : {},
    );
  };

  private recordOutcome({ failure }: AttemptOutcome): void {
    if (this.outcome) return;
    this.attempt.call.signal?.removeEventListener("abort", this.onAbort);
    const { error, fields, complete, outputBegan = true } = this.events ?? {};
    const outcome = { body: error, fields, failure: complete ? undefined : failure };
    this.outcome = { ...outcome, partial: outputBegan && (error ?? outcome.failure) !== undefined };
    this.attempt.recordOutcome(this.outcome);
    this.resolve(this.outcome);
  }
}
