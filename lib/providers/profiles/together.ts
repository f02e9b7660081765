import { defineProfile } from "../profile.ts";

export default defineProfile({
  id: "together",
  name: "Together AI",
  aliases: ["together_ai"],
  hosts: [/^api\.together\.(xyz|ai)$/],
  hasPerSecondHeaders: true,
  signals: [{ throttleClass: "capacity", status: 503 }],
});
