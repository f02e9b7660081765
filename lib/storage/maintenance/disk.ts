import { statfsSync } from "node:fs";
import { UnavailableError } from "#lib/util/index.ts";

/** Reserved for in-flight writes, and so that PostgreSQL can still serve logins, alerts and retention. */
const RESERVE_BYTES = 128 * 2 ** 20;
const POLL_INTERVAL_MS = 100;

/**
 * Monitors free space under `directory`, the private cluster's; `undefined` (an external database) disables it.
 * PostgreSQL stops when it cannot write its WAL, so records are rejected once only `RESERVE_BYTES` remain.
 */
export function watchDisk(directory: string | undefined) {
  let sample: { timestamp: number; free: number } | undefined;

  /** Returns the bytes available for records, or `null` if unknown. */
  function getFreeBytes(): number | null {
    if (directory === undefined) return null;
    if (!sample || performance.now() - sample.timestamp > POLL_INTERVAL_MS) {
      const { bavail, bsize } = statfsSync(directory);
      sample = { timestamp: performance.now(), free: Math.max(0, bavail * bsize - RESERVE_BYTES) };
    }
    return sample.free;
  }
  const isFull = () => getFreeBytes() === 0;

  return {
    getFreeBytes,
    isFull,
    checkCapacity(): void {
      if (isFull()) throw new UnavailableError("The database's disk is full. Free some space, or shorten retention.");
    },
  };
}
