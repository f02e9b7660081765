import { defineProfile } from "../profile.ts";

export default defineProfile({
  id: "litellm",
  name: "LiteLLM",
  aliases: ["litellm_proxy"],
  requestIdHeaders: ["x-litellm-call-id"],
  isGateway: true,
});
