import type { Cause, RetryAntipattern, ThrottleClass } from "#lib/model/index.ts";
import type { Unit } from "#lib/util/index.ts";

/** One number that supports a diagnosis. */
export interface EpisodeEvidence {
  label: string;
  value: number;
  unit: Unit;
  /** The limit that applies to `value`, in the same unit. */
  limit?: number;
}

/** A tenant, workload or route that added to the pool's demand. Shares are from 0 to 1. */
export interface EpisodeContributor {
  label: "tenant" | "workload" | "route";
  value: string;
  /** Over the 15 minutes before the episode; `null` if no demand was measured. */
  share_before: number | null;
  share: number;
  /** Its share of the demand that was added. */
  excess_share: number;
}

/** Failed attempts with one status and, apart from ids and numbers, one error. */
export interface FailureCount {
  status: number | null;
  /** One of the errors, as an example. */
  error: string | null;
  provider_request_id: string | null;
  count: number;
}

export interface RetryFinding {
  fault: RetryAntipattern;
  title: string;
  /** Retries; for `stacked`, requests. */
  count: number;
  /** `count` comes from a sample of the attempts, so there may be more. */
  at_least: boolean;
  advice: string;
  runbook: string;
}

/** A run of minutes in which one pool was throttled, or its requests failed or waited, and why. */
export interface Episode {
  pool: string;
  from: string;
  /** Excluded. */
  to: string;
  ongoing: boolean;
  attempts: number;
  throttled: number;
  throttle_rate: number;
  impacted_requests: number;
  impact_rate: number | null;
  classes: Partial<Record<ThrottleClass, number>>;
  cause: Cause;
  title: string;
  /** Whether the provider's errors named the cause, or it was inferred from traffic and headers. */
  basis: "errors" | "traffic";
  /** One sentence with the main numbers. */
  summary: string;
  evidence: EpisodeEvidence[];
  /** Most frequent first, over at most an hour of the episode. */
  failures: FailureCount[];
  advice: string;
  runbook: string;
  /** By label, then by `excess_share`. */
  contributors: EpisodeContributor[];
  /** A healthy substitute in use at the time, with enough headroom for the rejected load. */
  pool_with_room: { pool: string; headroom: number } | null;
  /** Of throttled attempts, for the provider's support. */
  provider_request_ids: string[];
  retry_findings: RetryFinding[];
}

/** `GET /api/v1/episodes`: newest first. */
export interface EpisodesResponse {
  episodes: Episode[];
  /** Episodes in the range; when above `limit`, the ongoing ones and the most severe are returned. */
  total: number;
  /** Where the search began: at most 35 days before its end. */
  from: string;
}

/** `GET /api/v1/diagnosis`: one pool over a range. */
export interface DiagnosisResponse {
  /** The most severe one in the range. */
  episode: Episode | null;
  /** Over the whole range, throttled or not. */
  retry_findings: RetryFinding[];
}
