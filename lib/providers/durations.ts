import { DAY, HOUR, MINUTE, SECOND } from "#lib/util/pure.ts";

const DURATION_PART = /(\d+(?:\.\d+)?) ?(ms|milli|µs|us|ns|[smhd])/g;
const MS_PER_UNIT: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  ms: 1,
  milli: 1,
  s: SECOND,
  m: MINUTE,
  h: HOUR,
  d: DAY,
};

/** Reads `6m0s`, `174ms` or `24 days, 14 hours` as milliseconds; `null` when there is no such part. */
export function parseProviderDuration(text: string): number | null {
  let totalMs: number | null = null;
  DURATION_PART.lastIndex = 0;
  for (let part = DURATION_PART.exec(text); part; part = DURATION_PART.exec(text)) {
    totalMs = (totalMs ?? 0) + Number(part[1]) * (MS_PER_UNIT[part[2] ?? ""] ?? 0);
  }
  return totalMs;
}

const DURATION_PATTERN = String.raw`\d{1,12}(?:\.\d{1,12})? ?(?:(?:milli)?seconds?|secs?|minutes?|mins?|hours?|days?|ms|[smhd])(?![a-z])`;
const RETRY_AFTER_PHRASE = new RegExp(
  `(?:(?:again|retry|retrying|resets?|available) (?:in|after)|retry-after:?|wait(?: for)?) (?:about |~)?((?:${DURATION_PATTERN}(?:,? and |, | )?){1,5})`,
);

/** Returns the retry delay in milliseconds that the lower-case message `text` requests, or `null`. */
export function parseRetryAfterText(text: string): number | null {
  const duration = RETRY_AFTER_PHRASE.exec(text)?.[1];
  return duration === undefined ? null : parseProviderDuration(duration);
}
