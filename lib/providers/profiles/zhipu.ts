import { defineProfile, type ThrottleSignal } from "../profile.ts";

/** Codes 1302 and 1305 have changed meaning over time, so those are classified by their message. */
const signals: readonly ThrottleSignal[] = [
  { throttleClass: "billing", code: /^(?:1113|1309|1310|1311)$/m },
  { throttleClass: "daily", code: /^(?:1304|1308)$/m },
  { throttleClass: "rpm", code: /^1303$/m },
  { throttleClass: "capacity", code: /^1312$/m },
  // A policy block here, but Mistral's code for a rate limit.
  { throttleClass: null, status: 400, code: /^1300$/m },
];

/** One API on two platforms, each with its own accounts and prices. */
export const ZHIPU_PROFILES = [
  defineProfile({
    id: "zhipuai",
    name: "Zhipu AI",
    aliases: ["zhipu", "bigmodel"],
    hosts: [/^open\.bigmodel\.cn$/],
    signals,
  }),
  defineProfile({ id: "zai", name: "Z.ai", hosts: [/^api\.z\.ai$/], signals }),
];
