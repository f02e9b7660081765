import { formatLabel, formatNumber, formatPercent } from "#lib/util/pure.ts";
import type { OverrideEffect, OverrideFilter } from "./match.ts";

/** Returns text such as `tenant globex, workload backfill`. */
export const describeOverrideFilter = (filter: OverrideFilter) =>
  (["tenant", "workload", "pool"] as const)
    .flatMap((label) => (filter[label] ? `${label} ${filter[label].map(formatLabel).join(" or ")}` : []))
    .join(", ");

/** Returns `Paused`, or text such as `Capped at 100 RPM`. */
export function describeOverrideEffect({ paused, rpm, tpm, max_share }: OverrideEffect): string {
  if (paused) return "Paused";
  const caps = [
    rpm && `${formatNumber(rpm)} RPM`,
    tpm && `${formatNumber(tpm)} TPM`,
    max_share && `${formatPercent(max_share)} of a pool`,
  ];
  return `Capped at ${caps.filter(Boolean).join(" and ")}`;
}
