import { defineProfile } from "../profile.ts";

export default defineProfile({
  id: "openrouter",
  name: "OpenRouter",
  hosts: [/(^|\.)openrouter\.ai$/],
  // Its own request limit on a busy model gives "high demand" as the reason.
  signals: [{ throttleClass: "rpm", requiresRateLimit: true, text: /\blimit_rpm\b/ }],
  day: { zone: "UTC" },
  isGateway: true,
  requestsStreamUsage: false,
});
