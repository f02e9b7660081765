import { parseDuration } from "#lib/util/pure.ts";

/** Converts an already validated `duration` to milliseconds; 0 if it is undefined. */
export const toMilliseconds = (duration: string | undefined) => (duration ? (parseDuration(duration) ?? 0) : 0);
