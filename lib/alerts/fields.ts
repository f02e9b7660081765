import { z } from "zod";
import { DAY, parseDuration } from "#lib/util/pure.ts";

import { toMilliseconds } from "./durations.ts";

export const durationSchema = z
  .string("expected a duration, such as 0s, 2m or 1h")
  .refine((text) => parseDuration(text) !== null, "expected a duration, such as 0s, 2m or 1h")
  .refine((text) => toMilliseconds(text) <= 366 * DAY, "expected at most 366d");

/** PostgreSQL stores neither NUL nor half of a surrogate pair. */
export const createTextSchema = (maxLength: number) =>
  z
    .string()
    .max(maxLength)
    .refine((text) => !/[\0\p{Cs}]/u.test(text), "contains a NUL or an unpaired surrogate");

export const nameSchema = z
  .string()
  .trim()
  .min(1, "expected a name")
  .max(200)
  .refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), "contains a control character");

/** Returns a preprocessor that drops read-only fields, so that a GET response is a valid PUT body. */
export const omitStoredFields =
  (...extraFields: string[]) =>
  (input: unknown) => {
    if (typeof input !== "object" || input === null || Array.isArray(input)) return input;
    const stored = ["id", "created_at", "updated_at", "version", ...extraFields];
    return Object.fromEntries(Object.entries(input).filter(([field]) => !stored.includes(field)));
  };
