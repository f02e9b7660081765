import { SECOND, UnavailableError } from "#lib/util/index.ts";
import { MEBIBYTE } from "../core/limits.ts";

/** Enough to keep the writer busy. */
const CAPACITY_BYTES = 12 * MEBIBYTE;
/** A larger body is decoded in slices of about this size. */
const MAX_WEIGHT_BYTES = 2 * MEBIBYTE;
/** Bodies up to this size bypass the semaphore, so that live records never wait for bulk uploads. */
const BYPASS_BYTES = 8192;
const ACQUIRE_TIMEOUT_MS = 3 * SECOND;

export const createOverloadError = () =>
  new UnavailableError("Ingest is at capacity for request bodies; retry after 1 s");

/**
 * Limits decoding to about the rate at which records are stored. Under overload, excess bodies are rejected before
 * they are decoded, which is cheap, so the event loop stays free for commits, queries and alerts.
 */
export class WeightedSemaphore {
  private acquiredBytes = 0;
  /** In order of arrival. */
  private readonly waiters = new Set<() => void>();

  async runWithPermit<Result>(bytes: number, runTask: () => Promise<Result>): Promise<Result> {
    if (bytes <= BYPASS_BYTES) return runTask();
    const weight = Math.min(bytes, MAX_WEIGHT_BYTES);
    if (this.acquiredBytes < CAPACITY_BYTES) this.acquiredBytes += weight;
    else await this.waitForPermit(weight);
    try {
      return await runTask();
    } finally {
      this.acquiredBytes -= weight;
      for (const admitWaiter of this.waiters) {
        if (this.acquiredBytes >= CAPACITY_BYTES) break;
        admitWaiter();
      }
    }
  }

  private waitForPermit(weight: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const admitWaiter = () => {
        clearTimeout(timer);
        this.waiters.delete(admitWaiter);
        this.acquiredBytes += weight;
        resolve();
      };
      const timer = setTimeout(() => {
        this.waiters.delete(admitWaiter);
        reject(createOverloadError());
      }, ACQUIRE_TIMEOUT_MS);
      this.waiters.add(admitWaiter);
    });
  }
}
