import { defineProfile, HALF_PRICE_BATCH } from "../profile.ts";

export default defineProfile({
  id: "dashscope",
  name: "Alibaba Model Studio",
  aliases: ["alibaba", "alibaba_cloud", "bailian"],
  hosts: [/(^|[.-])dashscope(-[a-z]+)?\.aliyuncs\.com$/, /\.maas\.aliyuncs\.com$/],
  // It reports its token rate limit with OpenAI's code and sentence for an empty balance.
  signals: [
    {
      throttleClass: "tpm",
      takesPrecedence: true,
      status: 429,
      text: /^(?!.*\b(?:free|hour|week|month)).*exceeded your current quota/s,
    },
  ],
  tierMultipliers: [HALF_PRICE_BATCH],
});
