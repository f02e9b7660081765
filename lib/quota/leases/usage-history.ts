import { MINUTE, SECOND } from "#lib/util/index.ts";

export const ESTIMATED_KINDS = ["rpm", "tpm"] as const;
export type EstimatedKind = (typeof ESTIMATED_KINDS)[number];

/** The requests (`rpm`) and tokens (`tpm`) that the provider had accepted by `time`. */
export type UsageCheckpoint = Record<EstimatedKind | "time", number>;
/** Oldest first. The spacing grows with age, so that about 50 checkpoints cover `MAX_AGE_MS`. */
export type UsageHistory = UsageCheckpoint[];

const MAX_AGE_MS = 10 * MINUTE;
const MAX_SPACING_PER_AGE = 0.2;

/** Adds `accepted`, spread evenly over the `elapsedMs` before `now`. */
export function recordUsage(
  history: UsageHistory,
  accepted: Record<EstimatedKind, number>,
  elapsedMs: number,
  now: number,
): void {
  const startTime = now - Math.max(1, elapsedMs);
  const latest = history.at(-1) ?? { time: startTime, rpm: 0, tpm: 0 };
  if (history.length === 0) history.push(latest);
  if (latest.time < now) history.push({ ...latest, time: now });
  for (const checkpoint of history) {
    const fraction = Math.min(1, Math.max(0, checkpoint.time - startTime) / (now - startTime));
    for (const kind of ESTIMATED_KINDS) checkpoint[kind] += accepted[kind] * fraction;
  }

  while ((history[1]?.time ?? now) < now - MAX_AGE_MS) history.shift();
  for (let index = history.length - 2; index > 0; index--) {
    const [previousTime = 0, nextTime = 0] = [history[index - 1]?.time, history[index + 1]?.time];
    if (nextTime - previousTime < Math.max(SECOND, (now - nextTime) * MAX_SPACING_PER_AGE)) history.splice(index, 1);
  }
}

/** Returns the amount of `kind` accepted after `time`, by linear interpolation. */
export function getUsageSince(history: UsageHistory, kind: EstimatedKind, time: number): number {
  const index = history.findIndex((checkpoint) => checkpoint.time > time);
  const [next, latest] = [history[index], history.at(-1)];
  if (!next || !latest) return 0;
  const previous = history[index - 1];
  const fraction = previous ? (next.time - time) / (next.time - previous.time) : 0;
  return latest[kind] - next[kind] + fraction * (next[kind] - (previous?.[kind] ?? 0));
}
