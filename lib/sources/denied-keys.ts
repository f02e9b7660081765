import { HOUR } from "#lib/util/pure.ts";
import type { SourceSummary } from "./types.ts";

/** The `key_id` of requests whose key does not exist. */
export const UNKNOWN_KEY_ID = -1;

export const REVOKED_KEY_MESSAGE = "The API key has been revoked, and its records are not stored.";

/** Whether `source` has sent a request with its revoked key in the hour before `now`. */
export const isUsingRevokedKey = ({ rejections }: SourceSummary, now: number) =>
  rejections.some(({ at, message }) => message === REVOKED_KEY_MESSAGE && now - Date.parse(at) < HOUR);
