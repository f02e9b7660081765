import type { EngineOptions, Status } from "./api/types.ts";
import type { ModelCall } from "./call/call.ts";
import type { CallerResponse, Transport } from "./call/wire.ts";
import { Governor } from "./govern/governor.ts";
import { parsePolicy } from "./govern/policy-schema.ts";
import { Observer } from "./observe/observer.ts";
import { LoadlineConnection } from "./ship/connection.ts";
import { registerExitHooks } from "./ship/exit.ts";
import type { NativeRecord } from "./ship/records.ts";
import { Shipper } from "./ship/shipper.ts";

const EXIT_TIMEOUT_MS = 2000;

/** The logic that the client and the proxy share: everything but the inbound and outbound transports. */
export class ClientEngine {
  onRecord: ((record: NativeRecord) => void) | undefined;
  private readonly shipper: Shipper;
  private readonly observer: Observer;
  readonly governor: Governor | undefined;
  private readonly removeExitHooks: () => void;
  /** The last flush before exit failed, so a second one would only delay the exit. */
  private exitFlushFailed = false;

  constructor(options: EngineOptions) {
    const connection = new LoadlineConnection(options);
    this.shipper = new Shipper(connection, options);
    this.observer = new Observer(this.reportRecord);
    this.governor =
      options.policy &&
      new Governor(parsePolicy(options.policy), this.reportRecord, connection.hasKey ? connection : undefined);
    this.removeExitHooks = registerExitHooks({
      onIdle: () => {
        this.observer.flushFailures(true);
        if (this.exitFlushFailed || this.shipper.stats.buffered === 0) return;
        void this.shipper.flush(EXIT_TIMEOUT_MS).then((sent) => {
          this.exitFlushFailed = !sent;
        });
      },
      onExit: (isTerminating) => {
        if (isTerminating) this.governor?.reportTermination();
        this.observer.flushFailures(true);
        if (!this.exitFlushFailed) this.shipper.flushBlocking(EXIT_TIMEOUT_MS);
      },
    });
  }

  get isGoverning(): boolean {
    return this.governor !== undefined;
  }

  executeCall(call: ModelCall, send: Transport): Promise<CallerResponse> {
    return (this.governor ?? this.observer).executeCall(call, send);
  }

  readonly reportRecord = (record: NativeRecord): void => {
    this.exitFlushFailed = false;
    this.onRecord?.(record);
    this.shipper.add(record);
  };

  getStatus(tenant?: string): Status {
    return { shipping: this.shipper.stats, pools: [], ...this.governor?.getStatus(tenant) };
  }

  flush(timeoutMs = 5000): Promise<boolean> {
    this.observer.flushFailures(false);
    return this.shipper.flush(timeoutMs);
  }

  async close(timeoutMs = 5000): Promise<boolean> {
    this.observer.flushFailures(true);
    const [sent] = await Promise.all([this.shipper.flush(timeoutMs), this.governor?.lease?.close()]);
    this.removeExitHooks();
    this.shipper.close();
    return sent;
  }
}
