import { defineProfile } from "../profile.ts";

export default defineProfile({
  id: "deepseek",
  name: "DeepSeek",
  hosts: [/^api\.deepseek\.com$/],
  signals: [
    { throttleClass: "capacity", status: 503 },
    // Its only limit is on calls in flight.
    { throttleClass: "concurrency", status: 429, text: /^(?!.*\b(?:per min|per day|[rt]p[md]))/s },
  ],
});
