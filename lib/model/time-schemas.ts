import { z } from "zod";
import { MINUTE, parseDuration } from "#lib/util/pure.ts";

export const timeSchema = z.iso.datetime({
  offset: true,
  error: "expected an ISO 8601 time with a zone, such as 2027-01-02T10:00:00Z",
});

export const timezoneSchema = z.string().refine((timeZone) => {
  if (timeZone === "UTC") return true;
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}, "expected an IANA time zone, such as Asia/Kolkata");

export const wholeMinutesSchema = z.string().refine((text) => {
  const duration = parseDuration(text);
  return duration !== null && duration > 0 && duration % MINUTE === 0;
}, "expected a whole number of minutes, such as 5m, 1h or 1d");
