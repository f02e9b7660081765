import { formatCount, formatDuration, formatLabel, formatPercent, formatValue } from "#lib/util/index.ts";
import { toSingleLine } from "../describe.ts";
import { buildIncidentLink } from "../link.ts";
import type { IncidentDetail } from "./types.ts";

/** Escapes `text` so that labels and notes cannot add markup, links or table cells. */
const escapeMarkdown = (text: string) => toSingleLine(text).replace(/[\\`*[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])/g, "\\$&");

const formatUtcTime = (time: string) => `${time.slice(0, 19).replace("T", " ")} UTC`;

const formatKnownCount = (count: number | null) => (count === null ? "Unknown" : count.toLocaleString("en-US"));

const renderTable = (header: string[], rows: string[][]) =>
  [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.map(escapeMarkdown).join(" | ")} |`).join("\n");

function renderSummary(incident: IncidentDetail): string {
  const { severity, started_at, resolved_at, pools, impact, impacted_requests, acknowledged, trend, alerts } = incident;
  const [firstFiredAt] = alerts.flatMap(({ fired_at }) => fired_at ?? []).sort();
  const formatDelay = (time: string) =>
    `${formatUtcTime(time)}, ${formatDuration(Math.max(0, Date.parse(time) - Date.parse(started_at)))} after the start`;
  return renderTable(
    ["Field", "Value"],
    [
      ["Severity", severity],
      ["Started", formatUtcTime(started_at)],
      ["First alert", firstFiredAt ? formatDelay(firstFiredAt) : "Unknown"],
      ["Acknowledged", acknowledged ? `${formatDelay(acknowledged.at)}, by ${acknowledged.by}` : "No"],
      ["Resolved", resolved_at ? formatUtcTime(resolved_at) : "Not yet"],
      ["Duration", formatDuration(impact.duration_ms)],
      ["Pools", pools.join(", ") || "Unknown"],
      ["Requests", formatKnownCount(impact.requests)],
      ["Impacted requests", formatKnownCount(impacted_requests)],
      ["Failed requests", formatKnownCount(impact.failed_requests)],
      ["Impacted tenants", formatKnownCount(impact.tenant_count)],
      ["Peak impact rate", trend?.peak_rate == null ? "Unknown" : formatPercent(trend.peak_rate)],
    ],
  );
}

function renderCause({ episode }: IncidentDetail): string[] {
  if (!episode) return ["No cause was diagnosed."];
  const { title, pool, summary, evidence, failures, contributors, advice } = episode;
  const facts = [
    ...evidence.map(
      ({ label, value, unit, limit }) =>
        `${label}: ${formatValue(unit, value)}${limit === undefined ? "" : ` of ${formatValue(unit, limit)}`}`,
    ),
    ...failures.map(
      ({ status, error, count }) =>
        `${[status, error].filter(Boolean).join(" ") || "No response"}: ${formatCount(count, "attempt")}`,
    ),
    ...contributors.map(
      ({ label, value, share, share_before }) =>
        `The ${label} ${value} made ${formatPercent(share)} of the demand${share_before === null ? "" : `, up from ${formatPercent(share_before)}`}`,
    ),
  ];
  return [
    `**${title}** on ${escapeMarkdown(`${pool}. ${summary}`)}`,
    facts.map((fact) => `- ${escapeMarkdown(fact)}`).join("\n"),
    `Advice: ${escapeMarkdown(advice)}`,
  ];
}

/** Renders the post-incident review of `incident` as Markdown. */
export function renderIncidentReview(incident: IncidentDetail, baseUrl: string): string {
  const { id, title, impact, timeline } = incident;
  const { notes = [], events = [] } = Object.groupBy(timeline, ({ kind }) => (kind === "note" ? "notes" : "events"));
  const tenantRows = impact.top_tenants.map(({ tenant, impacted_requests }) => [
    formatLabel(tenant),
    formatKnownCount(impacted_requests),
  ]);
  const blocks = [
    `# Incident review: ${escapeMarkdown(title)}`,
    `<${baseUrl}${buildIncidentLink(id)}>`,
    "## Summary",
    renderSummary(incident),
    ...(tenantRows.length > 0 ? ["## Impact by tenant", renderTable(["Tenant", "Impacted requests"], tenantRows)] : []),
    "## Cause",
    ...renderCause(incident),
    "## Timeline",
    renderTable(
      ["Time", "Kind", "Event", "By"],
      events.map(({ ts, kind, text, author }) => [formatUtcTime(ts), kind, text, author ?? ""]),
    ),
    "## Notes",
    ...notes.map(({ ts, author, text }) =>
      [
        `${formatUtcTime(ts)}, ${escapeMarkdown(author ?? "")}:`,
        "",
        ...text.split(/\r?\n/).map((line) => `> ${escapeMarkdown(line)}`),
      ].join("\n"),
    ),
    notes.length === 0 && "None.",
    "## Action items",
    "- [ ] ",
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
