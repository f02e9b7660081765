import { defineProfile } from "../profile.ts";

export default defineProfile({
  id: "xai",
  name: "xAI",
  aliases: ["grok"],
  hosts: [/(^|\.)api\.x\.ai$/],
});
