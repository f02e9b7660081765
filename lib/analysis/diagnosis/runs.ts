import type { ThrottleClass } from "#lib/model/index.ts";
import { MINUTE, sumBy, type TimeRange } from "#lib/util/index.ts";
import { BASELINE_MS, type TrafficMinute } from "./minutes.ts";

/** An episode before it is explained. */
export interface ThrottleRun extends TimeRange {
  pool: string;
  /** Only minutes with traffic. */
  minutes: TrafficMinute[];
  before: TrafficMinute[];
  attempts: number;
  throttled: number;
  ongoing: boolean;
}

/** The part of an episode that is used to classify its cause. */
export interface ClassifiedRun extends ThrottleRun {
  classes: ThrottleClassCounts;
}

/** Large pools have a background rate of rejections, which would otherwise merge separate episodes. */
const MIN_RATE = 0.01;
export const MIN_EPISODE_COUNT = 3;
/** This many unaffected minutes with traffic end an episode, as does an idle gap of `MAX_IDLE_GAP_MS`. */
const RECOVERY_MINUTES = 3;
const MAX_IDLE_GAP_MS = 15 * MINUTE;

const isThrottled = ({ throttled, attempts }: TrafficMinute) => throttled >= MIN_RATE * attempts;
const isBlocked = ({ blocked, throttled }: Pick<TrafficMinute, "blocked" | "throttled">) => blocked > throttled / 2;

export type ThrottleClassCounts = Partial<Record<ThrottleClass, number>>;

export function countThrottleClasses(minutes: readonly TrafficMinute[]): ThrottleClassCounts {
  const classes: ThrottleClassCounts = {};
  for (const minute of minutes) {
    for (let node = minute.classCounts; node; node = node.next) {
      classes[node.class] = (classes[node.class] ?? 0) + node.count;
    }
  }
  return classes;
}

/**
 * Groups the affected `minutes` of a pool into segments, each of minutes that are `isSameKind` as its first. `first`
 * and `last` are indexes. All records before `completeUntil` have arrived.
 */
export function findSegments<Minute extends { start: number }>(
  minutes: readonly Minute[],
  isAffected: (minute: Minute) => boolean,
  isSameKind: (minute: Minute, opening: Minute) => boolean,
  completeUntil: number,
) {
  const segments: (TimeRange & { first: number; last: number; ongoing: boolean })[] = [];
  minutes.forEach((minute, index) => {
    if (!isAffected(minute)) return;
    const current = segments.at(-1);
    const to = minute.start + MINUTE;
    const continues =
      current &&
      index - current.last <= RECOVERY_MINUTES &&
      minute.start - current.to < MAX_IDLE_GAP_MS &&
      isSameKind(minute, minutes[current.first] as Minute);
    if (continues) Object.assign(current, { last: index, to });
    else segments.push({ first: index, last: index, from: minute.start, to, ongoing: false });
  });
  const latest = segments.at(-1);
  if (latest)
    latest.ongoing =
      completeUntil - latest.to < (latest.last < minutes.length - 1 ? MINUTE : RECOVERY_MINUTES * MINUTE);
  return segments;
}

/** Splits a pool's minutes into runs of throttling. */
export function splitIntoRuns(pool: string, minutes: readonly TrafficMinute[], completeUntil: number): ThrottleRun[] {
  // A change to or from billing or daily errors starts a new episode, because the advice differs.
  const isSameKind = (minute: TrafficMinute, opening: TrafficMinute) => isBlocked(minute) === isBlocked(opening);
  return findSegments(minutes, isThrottled, isSameKind, completeUntil).flatMap(({ first, last, ...segment }) => {
    const runMinutes = minutes.slice(first, last + 1);
    const throttled = sumBy(runMinutes, (minute) => minute.throttled);
    if (
      throttled < MIN_EPISODE_COUNT &&
      !isBlocked({ blocked: sumBy(runMinutes, ({ blocked }) => blocked), throttled })
    )
      return [];
    const before = minutes.slice(Math.max(0, first - BASELINE_MS / MINUTE), first);
    return {
      pool,
      ...segment,
      minutes: runMinutes,
      before: before.filter(({ start }) => start >= segment.from - BASELINE_MS),
      attempts: sumBy(runMinutes, (minute) => minute.attempts),
      throttled,
    };
  });
}
