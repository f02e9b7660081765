import type { MetricsResult } from "#components/data/use-metrics.ts";
import type { MeterTone } from "#components/ui/meter.tsx";
import { buildPageLink, type LimitKind } from "#lib/model/index.ts";
import type { LivePool } from "#lib/query/index.ts";
import { LIMIT_NAMES, LOW_HEADROOM, type QueryRow } from "#lib/query/pure.ts";

export const BLOCK_REASON_LABELS = { billing: "billing or spend cap", daily: "daily quota" };

export const buildLimitsLink = (pool: string) => buildPageLink("/settings/providers", {}, { limits: pool });

export function getHeadroomTone(headroom: number | null | undefined): MeterTone {
  if (headroom == null || headroom >= LOW_HEADROOM) return "neutral";
  return headroom < 0.02 ? "danger" : "warn";
}

/** The status badge of a pool that is blocked, silent or low on headroom; otherwise `null`. */
export function getPoolStatus({
  blocked,
  silent,
  headroom,
}: Pick<LivePool, "blocked" | "silent" | "headroom">): { label: string; tone: "danger" | "warn" } | null {
  if (blocked) return { label: "Blocked", tone: "danger" };
  if (silent) return { label: "Silent", tone: "warn" };
  const tone = getHeadroomTone(headroom);
  if (tone === "neutral") return null;
  return { tone, label: tone === "warn" ? "Near limit" : (headroom ?? 0) < 0 ? "Over limit" : "At limit" };
}

/** Returns the gauge with the least headroom among `kinds`. */
export function findTightestLimit({ gauges }: LivePool, kinds = Object.keys(LIMIT_NAMES) as LimitKind[]) {
  if (!gauges) return undefined;
  const candidates = kinds.map((kind) => ({ kind, ...gauges[kind] })).filter(({ headroom }) => headroom != null);
  return candidates.sort((a, b) => (a.headroom ?? 0) - (b.headroom ?? 0))[0];
}

export function getLowestHeadroom(row?: QueryRow): number | null {
  const candidates = [row?.rpm_headroom, row?.tpm_headroom].filter((headroom) => headroom != null);
  return candidates.length ? Math.min(...candidates) : null;
}

/** Copies `response`, replacing `tpm_headroom` with the lower of RPM and TPM headroom. */
export const mergeHeadroomMetrics = (response: MetricsResult): MetricsResult => ({
  ...response,
  rows: response.rows.map((row) => ({ ...row, tpm_headroom: getLowestHeadroom(row) })),
});
