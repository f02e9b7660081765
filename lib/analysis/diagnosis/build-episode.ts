import { buildRunbookPath, CAUSES } from "#lib/model/index.ts";
import { formatIsoTime, type TimeRange } from "#lib/util/index.ts";
import { appendAlternative } from "./alternative-pool.ts";
import type { ImpactTotals } from "./impact-runs.ts";
import type { Episode } from "./types.ts";

type RunTotals = TimeRange & Pick<Episode, "pool" | "ongoing"> & Omit<ImpactTotals, "errors" | "delayed">;

type EpisodeFindings = Pick<
  Episode,
  | "classes"
  | "cause"
  | "basis"
  | "summary"
  | "evidence"
  | "failures"
  | "contributors"
  | "pool_with_room"
  | "provider_request_ids"
  | "retry_findings"
>;

/** Combines the totals of a run with what its diagnosis found. */
export function buildEpisode(run: RunTotals, findings: EpisodeFindings): Episode {
  const { pool, from, to, ongoing, attempts, throttled, impacted, finished } = run;
  const cause = CAUSES[findings.cause];
  return {
    pool,
    from: formatIsoTime(from),
    to: formatIsoTime(to),
    ongoing,
    attempts,
    throttled,
    throttle_rate: throttled / attempts,
    impacted_requests: impacted,
    impact_rate: finished > 0 ? impacted / finished : null,
    title: cause.title,
    advice: appendAlternative(cause.advice, findings.pool_with_room, ongoing),
    runbook: buildRunbookPath(cause),
    ...findings,
  };
}
