import { BLOCK_REASON_LABELS, findTightestLimit, getPoolStatus } from "#components/pools/status.ts";
import type { Alert, Incident } from "#lib/alerts/index.ts";
import { formatConditionValue, isUrgent, MEASURABLES } from "#lib/alerts/pure.ts";
import type { Episode, ForecastsResponse } from "#lib/analysis/index.ts";
import { buildPoolLink, CAUSES, isThrottlingCause } from "#lib/model/index.ts";
import type { LivePool } from "#lib/query/index.ts";
import { LIMIT_NAMES, type QueryRow } from "#lib/query/pure.ts";
import { DAY, floorTo, formatCount, formatDuration, formatPercent, formatUsd, HOUR, MINUTE } from "#lib/util/pure.ts";

export interface Problem {
  tone: "danger" | "warn";
  label: string;
  /** What the sentence is about; it leads the sentence. */
  subject: string;
  sentence: string;
  advice?: string;
  href: string;
}

/** The throttle or failure rate from which a problem is severe, even if no alert fires. */
const SEVERE_RATE = 0.05;

const lowercaseFirst = (text: string) => text.replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase());

function getBlockedProblems({ pool, blocked }: LivePool): Problem[] {
  if (!blocked) return [];
  const sentence = `is refusing calls: its ${BLOCK_REASON_LABELS[blocked]} has been reached.`;
  return [
    {
      tone: "danger",
      label: "Blocked",
      subject: pool,
      sentence,
      advice: CAUSES[blocked].advice,
      href: buildPoolLink(pool),
    },
  ];
}

function toEpisodeProblem(episode: Episode): Problem {
  const { pool, title, cause, throttle_rate, impact_rate, advice, contributors } = episode;
  const tenant = contributors.find(({ label }) => label === "tenant");
  const tenantClause = tenant ? `, with ${tenant.value} up to ${formatPercent(tenant.share)} of demand` : "";
  const symptom = isThrottlingCause(cause)
    ? { label: "Throttled", text: `is throttling ${formatPercent(throttle_rate)} of attempts` }
    : cause === "waiting"
      ? { label: "Delayed", text: `is delaying ${formatPercent(impact_rate ?? 0)} of requests` }
      : { label: "Failing", text: `is failing ${formatPercent(impact_rate ?? 0)} of requests` };
  return {
    tone: Math.max(throttle_rate, impact_rate ?? 0) >= SEVERE_RATE ? "danger" : "warn",
    label: symptom.label,
    subject: pool,
    sentence: `${symptom.text}: ${lowercaseFirst(title)}${tenantClause}.`,
    advice,
    href: buildPoolLink(pool),
  };
}

function getSilenceProblems({ pool, silent, last_seen }: LivePool, now: number): Problem[] {
  if (!silent || last_seen === null) return [];
  const sentence = `had steady traffic, but has reported no call for ${formatDuration(floorTo(now - Date.parse(last_seen), MINUTE) || MINUTE)}.`;
  return [
    {
      tone: "warn",
      label: "Silent",
      subject: pool,
      sentence,
      advice: "Check its callers and senders.",
      href: "/sources",
    },
  ];
}

function getHeadroomProblems(live: LivePool): Problem[] {
  const { pool, headroom } = live;
  const [status, limit] = [getPoolStatus(live), findTightestLimit(live)];
  if (!status || headroom === null) return [];
  const name = limit ? lowercaseFirst(LIMIT_NAMES[limit.kind]) : "tightest";
  const sentence =
    headroom < 0
      ? `is ${formatPercent(-headroom)} over its ${name} limit.`
      : `has ${formatPercent(headroom)} of its ${name} limit left.`;
  return [{ ...status, subject: pool, sentence, href: buildPoolLink(pool) }];
}

export const RECENT_MINUTES = 5;
export const SYMPTOM_METRICS = [
  "throttled",
  "throttle_rate",
  "impacted_requests",
  "impact_rate",
  "oldest_queue_age_ms",
] as const;

/** Fewer throttled attempts or failed requests than this are ignored, whatever the rate. */
const MIN_EVENT_COUNT = 5;

/** User impact that may have no episode or alert yet, such as an outage or throttling at a gateway. */
function getSymptomProblems(row: QueryRow): Problem[] {
  const getMetric = (metric: (typeof SYMPTOM_METRICS)[number]) => row[metric] ?? 0;
  const buildProblems = (tone: Problem["tone"], label: string, description: string): Problem[] => [
    {
      tone,
      label,
      subject: row.pool ?? "A queue",
      sentence: `${description} in the last ${RECENT_MINUTES} minutes.`,
      href: row.pool ? buildPoolLink(row.pool) : "/explore?metrics=oldest_queue_age_ms,queue_depth&group_by=queue",
    },
  ];
  if (getMetric("impacted_requests") >= MIN_EVENT_COUNT && getMetric("impact_rate") >= SEVERE_RATE) {
    return buildProblems(
      "danger",
      "Failing",
      `failed or delayed ${formatPercent(getMetric("impact_rate"))} of requests`,
    );
  }
  if (getMetric("throttled") >= MIN_EVENT_COUNT && getMetric("throttle_rate") >= SEVERE_RATE) {
    return buildProblems("warn", "Throttled", `had ${formatPercent(getMetric("throttle_rate"))} of attempts throttled`);
  }
  const queueAgeMs = getMetric("oldest_queue_age_ms");
  return queueAgeMs >= 2 * MINUTE
    ? buildProblems("warn", "Queued", `kept work waiting for ${formatDuration(queueAgeMs)}`)
    : [];
}

/** A quota or budget is reported only if it is forecast to be exhausted within this window. */
const DAILY_WARNING_WINDOW_MS = 12 * HOUR;
const BUDGET_WARNING_WINDOW_MS = 3 * DAY;

function getForecastProblems({ daily, budgets }: ForecastsResponse, now: number): Problem[] {
  const buildProblems = (
    exhaustedAt: string | null,
    warningWindowMs: number,
    subject: string,
    description: string,
    href: string,
  ): Problem[] => {
    const remainingMs = exhaustedAt ? Date.parse(exhaustedAt) - now : Infinity;
    if (remainingMs > warningWindowMs) return [];
    return remainingMs > MINUTE
      ? [
          {
            tone: "warn",
            label: "Forecast",
            subject,
            href,
            sentence: `will use up its ${description} in about ${formatDuration(remainingMs)}.`,
          },
        ]
      : [{ tone: "warn", label: "Used up", subject, href, sentence: `has used up its ${description}.` }];
  };
  return [
    ...daily.flatMap(({ pool, kind, exhausted_at }) =>
      buildProblems(
        exhausted_at,
        DAILY_WARNING_WINDOW_MS,
        pool,
        lowercaseFirst(LIMIT_NAMES[kind]),
        buildPoolLink(pool),
      ),
    ),
    ...budgets.flatMap(({ name, monthly_usd, exhausted_at }) =>
      buildProblems(
        exhausted_at,
        BUDGET_WARNING_WINDOW_MS,
        name,
        `monthly budget of ${formatUsd(monthly_usd)}`,
        "/settings/providers",
      ),
    ),
  ];
}

/** `poolProblem` is the current problem of one of the incident's pools, which this replaces. */
function toIncidentProblem(incident: Incident, poolProblem: Problem | undefined, alerts: Alert[]): Problem {
  const { id, title, severity, state, impacted_requests, acknowledged, silenced } = incident;
  const reading = alerts.find(({ incident_id }) => incident_id === id)?.conditions.find(({ met }) => met);
  const sentences = [
    poolProblem
      ? `${title.endsWith(poolProblem.subject) ? "The pool" : poolProblem.subject} ${poolProblem.sentence}`
      : reading && `${MEASURABLES[reading.metric].label}: ${formatConditionValue(reading, reading.current)}.`,
    state === "no_data" && "Its traffic has stopped.",
    impacted_requests && `${formatCount(impacted_requests, "request")} impacted so far.`,
    acknowledged && `Acknowledged by ${acknowledged.by}.`,
    silenced && "Silenced.",
  ];
  return {
    tone: isUrgent(severity) ? "danger" : (poolProblem?.tone ?? "warn"),
    label: isUrgent(severity) ? "Incident" : "Ticket",
    subject: `${title}.`,
    sentence: sentences.filter(Boolean).join(" "),
    advice: poolProblem?.advice,
    href: `/incidents/${id}`,
  };
}

interface ProblemInputs {
  pools: LivePool[];
  episodes: Episode[];
  incidents: Incident[];
  alerts: Alert[];
  /** Each pool's `SYMPTOM_METRICS` over the last `RECENT_MINUTES`. */
  recent: QueryRow[];
  forecasts: ForecastsResponse;
}

const compareBySeverity = (a: Problem, b: Problem) => Number(a.tone === "warn") - Number(b.tone === "warn");

/** Returns the current problems, most severe first, keeping only the most severe for each pool. */
export function findProblems(
  { pools, episodes, incidents, alerts, recent, forecasts }: ProblemInputs,
  now: number,
): Problem[] {
  const ongoing = episodes.filter(({ ongoing }) => ongoing).sort((a, b) => b.throttle_rate - a.throttle_rate);
  const poolProblems = [
    ...pools.flatMap(getBlockedProblems),
    ...ongoing.map(toEpisodeProblem),
    ...recent.flatMap(getSymptomProblems),
    ...pools.flatMap((pool) => getSilenceProblems(pool, now)),
    ...pools.flatMap(getHeadroomProblems),
    ...getForecastProblems(forecasts, now),
  ].sort(compareBySeverity);
  const worstBySubject = [...Map.groupBy(poolProblems, ({ subject }) => subject).values()].flatMap(
    ([first]) => first ?? [],
  );
  const unreported = new Map(worstBySubject.map((problem) => [problem.subject, problem]));
  const incidentProblems = incidents
    .toSorted((a, b) => Number(isUrgent(b.severity)) - Number(isUrgent(a.severity)))
    .map((incident) => {
      const poolProblem = incident.pools.map((pool) => unreported.get(pool)).find(Boolean);
      for (const pool of incident.pools) unreported.delete(pool);
      return toIncidentProblem(incident, poolProblem, alerts);
    });
  return [...incidentProblems, ...unreported.values()].sort(compareBySeverity);
}
