import type { ParsedResponse } from "./response.ts";

export type StatedLimits = Partial<Record<"rpm" | "tpm" | "input_tpm" | "output_tpm", number>>;

const MAX_SCANNED_LENGTH = 4000;

/** The wordings of OpenAI and Groq, Anthropic, Gemini and Azure. Without a `unit` group, the throttle class applies. */
const LIMIT_PATTERNS = [
  /\bon (?<direction>input |output )?(?<unit>request|token)s per min\w*(?: \(\w+\))?[:.] limit:? (?<limit>\d[\d,]*)/g,
  /\brate limit of (?<limit>\d[\d,]*) (?<direction>input |output )?(?<unit>request|token)s per minute/g,
  /\bquota exceeded for metric: \S{1,200}?(?<unit>request|token)\w*, limit: (?<limit>\d+)/g,
  /\brate limit of (?<limit>\d+) per 60s exceeded/g,
];

/** Returns the per-minute limits that the provider states in the error `body` of a throttled `response`. */
export function parseStatedLimits({ throttle_class, by_gateway }: ParsedResponse, body: string): StatedLimits {
  const limits: StatedLimits = {};
  if (by_gateway || (throttle_class !== "rpm" && throttle_class !== "tpm")) return limits;
  const text = body.slice(0, MAX_SCANNED_LENGTH).toLowerCase();
  for (const { groups } of LIMIT_PATTERNS.flatMap((pattern) => [...text.matchAll(pattern)])) {
    const limit = Number(groups?.limit?.replaceAll(",", ""));
    const tokenKind = groups?.direction ? (groups.direction === "input " ? "input_tpm" : "output_tpm") : "tpm";
    if (limit >= 1) limits[groups?.unit ? (groups.unit === "request" ? "rpm" : tokenKind) : throttle_class] = limit;
  }
  return limits;
}
