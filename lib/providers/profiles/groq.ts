import { defineProfile, HALF_PRICE_BATCH } from "../profile.ts";

export default defineProfile({
  id: "groq",
  name: "Groq",
  hosts: [/^api\.groq\.com$/],
  requestsHeader: "rpd",
  signals: [{ throttleClass: "capacity", status: 498 }],
  counting: { reserves: "sum", freeCacheReads: true },
  day: "refills",
  refills: true,
  tierMultipliers: [HALF_PRICE_BATCH],
  requestsStreamUsage: false,
});
