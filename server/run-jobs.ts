import { setTimeout as sleep } from "node:timers/promises";
import { startLeaderElection } from "#db/leadership.ts";
import { SECOND } from "#lib/util/index.ts";
import type { Services } from "./services.ts";

export interface Job {
  name: string;
  /** From the start of one run to the start of the next. The first run is at start-up, and runs never overlap. */
  intervalMs: number;
  /** Run on one replica at a time. */
  singleton?: boolean;
  /** `signal` aborts on shutdown, which waits for the run to end. */
  run(services: Services, now: number, signal: AbortSignal): Promise<unknown>;
}

/** Maximum delay before a failed job is retried. Non-leaders poll for leadership every `STANDBY_POLL_MS`. */
const MAX_RETRY_DELAY_MS = 5 * SECOND;
const STANDBY_POLL_MS = SECOND;

/** Runs each job in its own loop until `stop`. A failure is logged once, and again when its cause changes. */
export async function startJobs(services: Services, jobs: readonly Job[]): Promise<{ stop(): Promise<void> }> {
  const leadership = await startLeaderElection(services.db.url);
  const abortController = new AbortController();

  async function runJobLoop(job: Job) {
    const signal = AbortSignal.any([abortController.signal]);
    const log = services.log.child({ job: job.name });
    let lastFailure: string | undefined;
    while (!signal.aborted) {
      const started = performance.now();
      let delayMs = STANDBY_POLL_MS;
      if (!job.singleton || leadership.isLeader()) {
        try {
          await services.instruments.timeJob(job.name, () => job.run(services, Date.now(), signal));
          if (lastFailure) log.info("The job recovered");
          lastFailure = undefined;
          delayMs = job.intervalMs;
        } catch (err) {
          const cause = String(err instanceof Error ? (err.cause ?? err) : err);
          if (cause !== lastFailure) log.error({ err }, "The job failed and will be retried");
          lastFailure = cause;
          delayMs = Math.min(job.intervalMs, MAX_RETRY_DELAY_MS);
        }
      }
      await sleep(Math.max(0, started + delayMs - performance.now()), undefined, { signal }).catch(() => {});
    }
  }

  const loops = jobs.map(runJobLoop);
  return {
    async stop() {
      abortController.abort();
      await Promise.all(loops);
      await leadership.resign();
    },
  };
}
