import type { LimitKind } from "#lib/model/index.ts";

/** Below this headroom a pool is near its limit. */
export const LOW_HEADROOM = 0.2;

export const LIMIT_NAMES: Record<LimitKind, string> = {
  rpm: "RPM",
  tpm: "TPM",
  input_tpm: "Input TPM",
  output_tpm: "Output TPM",
  rpd: "Daily requests",
  tpd: "Daily tokens",
  concurrency: "Concurrency",
};
