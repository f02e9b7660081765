import { z } from "zod";
import { toMilliseconds } from "../durations.ts";
import { durationSchema } from "../fields.ts";
import { BASE_CHANNEL_SHAPE, defineChannel, httpUrlSchema } from "./definition.ts";
import { sendHttpRequest } from "./http.ts";

const schema = z.strictObject({
  ...BASE_CHANNEL_SHAPE,
  type: z.literal("heartbeat"),
  url: httpUrlSchema,
  interval: durationSchema.refine((text) => toMilliseconds(text) >= 5000, "expected at least 5s").default("1m"),
});

/** Receives no alerts. `planHeartbeats()` schedules its requests. */
export const HEARTBEAT_CHANNEL = defineChannel(schema, {
  label: "Heartbeat",
  secretFields: ["url"],
  formFields: [
    {
      name: "url",
      label: "URL",
      placeholder: "https://example.com/ping/…",
      hint: "Receives no alerts. Loadline calls it while rules are being evaluated, so a missed call indicates an outage.",
    },
    { name: "interval", label: "Interval", placeholder: "1m", optional: true },
  ],
  send: ({ url }) => sendHttpRequest({ url }),
});
