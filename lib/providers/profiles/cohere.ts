import { defineProfile } from "../profile.ts";

export default defineProfile({
  id: "cohere",
  name: "Cohere",
  aliases: ["cohere_chat"],
  hosts: [/^api\.cohere\.(com|ai)$/],
  requestsStreamUsage: false,
});
