import { AsyncLocalStorage } from "node:async_hooks";
import type { Context, EngineOptions, Status } from "./api/types.ts";
import { toLabel } from "./call/call.ts";
import { mergeContexts } from "./call/context.ts";
import { toRecordLabels } from "./call/labels.ts";
import { ClientEngine } from "./engine.ts";
import { wrapFetch } from "./fetch.ts";
import type { QueueSample, TaskOutcome } from "./ship/records.ts";

export type { Fallback, Policy } from "./api/policy.ts";
export type { Context, LeaseState, PoolStatus, ShippingStats, Status, Wait } from "./api/types.ts";
export type { QueueSample, TaskOutcome } from "./ship/records.ts";

export interface LoadlineOptions extends EngineOptions {
  /** The context of every call, such as `{ project: "search" }`. */
  context?: Context;
  /** The `fetch` that makes the calls. Default: the global one. */
  fetch?: typeof globalThis.fetch;
}

export interface Loadline {
  /** Pass this to an SDK. */
  fetch: typeof globalThis.fetch;
  /** A `fetch` with a context of its own, for an SDK client with its own account or provider. */
  fetchWith(context: Context): typeof globalThis.fetch;
  /** Gives every call made inside `work` this context, on top of the one around it. */
  with<Result>(context: Context, work: () => Result): Result;
  /** Reports the state of one of the application's own queues. */
  queue(sample: QueueSample): void;
  /** Reports whether a task's result was accepted. */
  task(outcome: TaskOutcome): void;
  /** What was shipped and dropped, and each governed pool's queue as `tenant` would find it. */
  status(tenant?: string): Status;
  /** Resolves to whether everything recorded so far reached Loadline. It never rejects. */
  flush(timeoutMs?: number): Promise<boolean>;
  /** Flushes and releases the quota lease, then stops retrying and removes the exit hooks. */
  close(timeoutMs?: number): Promise<boolean>;
}

/** Throws only here, for a bad URL or policy. */
export function createLoadline(options: LoadlineOptions = {}): Loadline {
  const engine = new ClientEngine(options);
  const scope = new AsyncLocalStorage<Context>();
  const applyScopedContext = (base: Context) => {
    const scoped = scope.getStore();
    return scoped ? mergeContexts(base, scoped) : base;
  };
  const defaults = mergeContexts(options.context);
  // Taken now, so that an application can install ours as the global one.
  const innerFetch = options.fetch ?? globalThis.fetch;
  const fetchWith = (context: Context) => {
    const base = mergeContexts(defaults, context);
    return wrapFetch(engine, innerFetch, () => applyScopedContext(base));
  };
  return {
    fetch: fetchWith({}),
    fetchWith,
    with: (context, work) => scope.run(mergeContexts(scope.getStore(), context), work),
    queue({ queue, depth, oldest_age_ms, labels: ownLabels, ...inputLabels }) {
      const labels = Object.fromEntries(Object.entries(inputLabels).map(([name, value]) => [name, toLabel(value)]));
      const project = toLabel(defaults.project);
      // Database drivers return counts as BigInt, which JSON.stringify rejects.
      const sample = { queue: String(queue), depth: Number(depth), oldest_age_ms: Math.round(Number(oldest_age_ms)) };
      engine.reportRecord({
        project,
        ...labels,
        labels: toRecordLabels(mergeContexts(defaults, { labels: ownLabels }).labels),
        type: "queue",
        ts: Date.now(),
        ...sample,
      });
    },
    task({ accepted, ...outcome }) {
      const { task_id, tenant } = mergeContexts(applyScopedContext(defaults), outcome);
      engine.reportRecord({
        type: "task",
        ts: Date.now(),
        task_id: toLabel(task_id),
        tenant: toLabel(tenant),
        accepted,
      });
    },
    status: (tenant) => engine.getStatus(tenant),
    flush: (timeoutMs) => engine.flush(timeoutMs),
    close: (timeoutMs) => engine.close(timeoutMs),
  };
}
