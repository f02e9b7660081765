import { defineProfile } from "../profile.ts";

export default defineProfile({
  id: "cerebras",
  name: "Cerebras",
  hosts: [/^api\.cerebras\.ai$/],
  counting: { reserves: "sum", settles: false },
  day: "refills",
  refills: true,
});
