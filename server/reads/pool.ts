import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { join } from "node:path";
import { WritableStream } from "node:stream/web";
import { Worker } from "node:worker_threads";
import PQueue from "p-queue";
import type { Store } from "#lib/query/index.ts";
import { MINUTE, PACKAGE_ROOT, SECOND, UnavailableError, UserError } from "#lib/util/index.ts";
import {
  type ReadOutcome,
  type ReadRequest,
  type ReadTaskArguments,
  type ReadTaskName,
  type ReadTaskResult,
  type ReadWorkerOptions,
  runReadTask,
} from "./tasks.ts";

const WORKER_COUNT = 2;
const WORKER_HEAP_MB = 352;
const MAX_QUEUED_READS = 64;
const READ_TIMEOUT_MS = 2 * MINUTE;
/** Cancelling a running read discards its worker and that worker's caches, so a short read may finish first. */
const CANCEL_DELAY_MS = SECOND;

/** About 30 ms of work on the event loop. */
const INLINE_LIMITS = { byteCount: 8 << 20, valueCount: 200_000 };

class InlineLimitError extends Error {}

function checkInlineSize(byteCount: number, valueCount: number): void {
  if (byteCount > INLINE_LIMITS.byteCount || valueCount > INLINE_LIMITS.valueCount) throw new InlineLimitError();
}

/** The request on whose behalf a read runs. Closing `response` cancels the read. */
export interface ReadCaller {
  response: ServerResponse;
  now: number;
}

export interface ReadPoolLimits {
  heapMb?: number;
  timeoutMs?: number;
}

/** Runs heavy reads in worker threads, so that ingest, alerts and health checks keep the event loop. */
export class ReadPool {
  readonly #inlineStore: Store;
  readonly #queue = new PQueue({ concurrency: WORKER_COUNT });
  readonly #workers = new Set<Worker>();
  readonly #idleWorkers = new Set<Worker>();
  readonly #workerData: ReadWorkerOptions;
  readonly #heapMb: number;
  readonly #timeoutMs: number;

  constructor(store: Store, workerData: ReadWorkerOptions, limits: ReadPoolLimits = {}) {
    this.#inlineStore = { ...store, checkReadSize: checkInlineSize };
    this.#heapMb = limits.heapMb ?? WORKER_HEAP_MB;
    this.#timeoutMs = limits.timeoutMs ?? READ_TIMEOUT_MS;
    this.#workerData = workerData;
  }

  /** Runs `read` on the event loop. If it outgrows `INLINE_LIMITS`, it is abandoned and `fallback` runs instead. */
  async tryInline<Result>(read: (store: Store) => Promise<Result>, fallback: () => Promise<Result>): Promise<Result> {
    try {
      return await read(this.#inlineStore);
    } catch (error) {
      if (error instanceof InlineLimitError) return fallback();
      throw error;
    }
  }

  /** Runs the task `name` on the event loop, or in a worker if it proves large. */
  runInlineOrInWorker<Name extends ReadTaskName>(
    caller: ReadCaller,
    name: Name,
    ...args: ReadTaskArguments<Name>
  ): Promise<ReadTaskResult<Name>> {
    return this.tryInline(
      (store) => runReadTask(store, { name, args, now: caller.now }) as Promise<ReadTaskResult<Name>>,
      () => this.runInWorker(caller, name, ...args),
    );
  }

  /** Runs the task `name` in a worker. A `WritableStream` among `args` is transferred to it. */
  async runInWorker<Name extends ReadTaskName>(
    { response, now }: Pick<ReadCaller, "now"> & Partial<ReadCaller>,
    name: Name,
    ...args: ReadTaskArguments<Name>
  ): Promise<ReadTaskResult<Name>> {
    if (this.#queue.size >= MAX_QUEUED_READS) {
      throw new UnavailableError(`${MAX_QUEUED_READS} heavy reads are already queued; retry after 1 s`);
    }
    const cancellation = new AbortController();
    const cancelLater = () => setTimeout(() => cancellation.abort(), CANCEL_DELAY_MS).unref();
    if (response?.closed) cancelLater();
    else response?.once("close", cancelLater);
    const timeout = AbortSignal.timeout(this.#timeoutMs);

    const signal = AbortSignal.any([cancellation.signal, timeout]);

    const outcome = await this.#queue
      .add(() => this.#dispatchRead({ name, args, now }, signal), { signal })
      .catch((error) => {
        const advice = "Use a filter, a longer step or a shorter range.";
        if (cancellation.signal.aborted) throw new UserError("The caller closed the connection.", "cancelled", 499);
        if (timeout.aborted)
          throw new UserError(`The read timed out after ${this.#timeoutMs} ms. ${advice}`, "timeout", 504);
        if (error.code !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
        throw new UserError(`This read needs more than ${this.#heapMb} MB of memory. ${advice}`);
      })
      .finally(() => response?.off("close", cancelLater));
    if ("result" in outcome) return outcome.result as ReadTaskResult<Name>;
    throw new UserError(outcome.error.message, outcome.error.code, outcome.error.status);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#workers].map((worker) => worker.terminate()));
  }

  async #dispatchRead(request: ReadRequest, signal: AbortSignal): Promise<ReadOutcome> {
    // The worker that finished last has the warmest caches.
    const worker = [...this.#idleWorkers].at(-1) ?? this.#startWorker();
    this.#idleWorkers.delete(worker);
    try {
      worker.postMessage(
        request,
        request.args.filter((argument) => argument instanceof WritableStream),
      );
      const [outcome] = await once(worker, "message", { signal });
      this.#idleWorkers.add(worker);
      return outcome;
    } catch (error) {
      void worker.terminate();
      throw error;
    }
  }

  #startWorker(): Worker {
    const worker = new Worker(join(PACKAGE_ROOT, "dist/read-worker.js"), {
      workerData: this.#workerData,
      execArgv: [],
      resourceLimits: { maxOldGenerationSizeMb: this.#heapMb, maxYoungGenerationSizeMb: 24 },
    });
    const discardWorker = () => {
      this.#workers.delete(worker);
      this.#idleWorkers.delete(worker);
    };
    this.#workers.add(worker.on("error", discardWorker).on("exit", discardWorker));
    return worker;
  }
}
