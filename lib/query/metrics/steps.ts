import { DAY, floorTo, MINUTE, UserError } from "#lib/util/index.ts";

const NANOSECONDS_PER_MINUTE = 60e9;
const WEEK = 7 * DAY;
/** The epoch began on a Thursday; weeks begin on Monday. */
const FIRST_MONDAY = 4 * DAY;

/** Returns a lookup of the UTC offset of `timeZone` in milliseconds, cached per day because an exact lookup is slow. */
function createOffsetLookup(timeZone: string): (time: number) => number {
  if (timeZone === "UTC") return () => 0;
  // `timezoneSchema` accepts legacy aliases such as PST, which Temporal rejects unless Intl resolves them first.
  const timeZoneId = new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  if (timeZoneId.startsWith("SystemV/")) {
    throw new UserError(`timezone: ${timeZone} is not an IANA time zone; use one such as America/New_York.`);
  }
  const getExactOffset = (time: number) => {
    const { offsetNanoseconds } = Temporal.Instant.fromEpochMilliseconds(time).toZonedDateTimeISO(timeZoneId);
    return Math.round(offsetNanoseconds / NANOSECONDS_PER_MINUTE) * MINUTE;
  };
  let day = Number.NaN;
  let dayOffset: number | null = null;
  return (time) => {
    if (floorTo(time, DAY) !== day) {
      day = floorTo(time, DAY);
      dayOffset = getExactOffset(day) === getExactOffset(day + DAY) ? getExactOffset(day) : null;
    }
    return dayOffset ?? getExactOffset(time);
  };
}

/**
 * Returns `from`, each step boundary aligned to the wall clock of `timeZone`, then `to`. A day with a daylight saving
 * transition is shorter or longer than 24 hours, and a repeated hour is two steps.
 */
export function calculateStepEdges(from: number, to: number, step: number, timeZone: string): number[] {
  const getOffset = createOffsetLookup(timeZone);
  const origin = step % WEEK === 0 ? FIRST_MONDAY : 0;
  const edges: number[] = [];
  for (let time = from; time < to;) {
    edges.push(time);
    const offset = getOffset(time);
    const wallClockBoundary = floorTo(time + offset - origin, step) + step + origin;
    let next = wallClockBoundary - offset;
    const nextOffset = getOffset(next);
    if (nextOffset !== offset && !(step < DAY && (next + nextOffset) % step === 0)) {
      // If the transition skips the boundary, the step begins at the transition.
      const adjustedBoundary = wallClockBoundary - nextOffset;
      if (adjustedBoundary > time && getOffset(adjustedBoundary) === nextOffset) next = adjustedBoundary;
    }
    time = next;
  }
  return [...edges, to];
}
