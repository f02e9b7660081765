import { MINUTE } from "#lib/util/index.ts";

export const MEBIBYTE = 1024 * 1024;
/** After inflating. */
export const MAX_BODY_BYTES = 64 * MEBIBYTE;
export const MAX_DEPTH = 64;
export const MAX_AHEAD_MS = 10 * MINUTE;
export const MAX_ATTEMPTS = 100;
export const MAX_ATTEMPT_NUMBER = 32_767;
export const MAX_ERRORS = 100;
