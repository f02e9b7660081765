import { calculateQueryEdges, listOverflowWarnings, mergeWarnings, type Store } from "#lib/query/index.ts";
import {
  ceilTo,
  DAY,
  floorTo,
  formatIsoTime,
  HOUR,
  MINUTE,
  selectTop,
  sumBy,
  type TimeRange,
} from "#lib/util/index.ts";
import { calculateBurnRate, calculateErrorBudget, type RequestCounts, readIndicator } from "./indicator.ts";
import { readSloStatus } from "./status.ts";
import type { Objective, SloIncident, SloReport, SloStatusRow } from "./types.ts";

const MAX_GROUPS = 200;
const MAX_CONTRIBUTORS = 10;

const selectStep = (durationMs: number) =>
  durationMs <= 3 * HOUR ? "1m" : durationMs <= 2 * DAY ? "15m" : durationMs <= 8 * DAY ? "1h" : "6h";

async function readBurnDown(store: Store, objective: Objective, range: TimeRange, budget: number, now: number) {
  const step = selectStep(range.to - range.from);
  const steps = calculateQueryEdges({
    from: formatIsoTime(range.from),
    to: formatIsoTime(range.to),
    step,
    timezone: "UTC",
  });
  const { groups, edges } = await readIndicator(store, { ...objective, group_by: [] }, steps, now);
  return groups.flatMap(({ countRequests }) => {
    let spent = { bad: 0, total: 0 };
    return edges.slice(0, -1).map((start, index) => {
      const counts = countRequests(start, edges[index + 1] ?? range.to);
      spent = { bad: spent.bad + counts.bad, total: spent.total + counts.total };
      return {
        ts: formatIsoTime(start),
        error_budget_remaining: spent.total === 0 ? null : 1 - spent.bad / budget,
        burn_rate: calculateBurnRate(counts, objective.target),
      };
    });
  });
}

/** The status, the burn-down, and the tenants, pools and incidents that spent the error budget. */
export async function buildSloReport(
  store: Store,
  objective: Objective,
  incidentsInWindow: readonly SloIncident[],
  now: number,
  to?: number,
): Promise<SloReport> {
  const [status, ungrouped] = await Promise.all([
    readSloStatus(store, objective, now, { to, limit: MAX_GROUPS }),
    objective.group_by.length > 0 ? readSloStatus(store, { ...objective, group_by: [] }, now, { to }) : null,
  ]);
  const overall = (ungrouped ?? status).rows[0] as SloStatusRow;
  const range = { from: Date.parse((ungrouped ?? status).from), to: Date.parse(status.to) };
  const budget = calculateErrorBudget(overall.total, objective.target);
  const incidents = incidentsInWindow.map((incident) => ({
    incident,
    from: Math.max(range.from, floorTo(Date.parse(incident.started_at), MINUTE)),
    to: Math.min(range.to, incident.resolved_at ? ceilTo(Date.parse(incident.resolved_at), MINUTE) : range.to),
  }));
  const incidentEdges = [range, ...incidents].flatMap(({ from, to }) => [from, to]);
  const [burn_down, byTenant, byPool] = await Promise.all([
    budget > 0 ? readBurnDown(store, objective, range, budget, now) : [],
    readIndicator(store, { ...objective, group_by: ["tenant"] }, [range.from, range.to], now),
    readIndicator(store, { ...objective, group_by: ["pool"] }, incidentEdges, now),
  ]);

  const rankBySpend = <Item extends RequestCounts>(items: Item[]) =>
    selectTop(
      items.filter(({ bad }) => bad > 0),
      MAX_CONTRIBUTORS,
      (a, b) => b.bad - a.bad,
    ).map(({ uncertain, ...item }) => ({ ...item, budget_spent: item.bad / budget }));
  const rankGroups = ({ groups }: typeof byPool, dimension: "tenant" | "pool") =>
    rankBySpend(
      groups.map((group) => ({ name: group.labels[dimension] ?? null, ...group.countRequests(range.from, range.to) })),
    );
  const incidentCounts = incidents.map(({ incident: { id, title, started_at, resolved_at, pools }, from, to }) => {
    const counts = byPool.groups
      .filter(({ labels }) => pools.includes(labels.pool ?? ""))
      .map((group) => group.countRequests(from, to));
    const totals = { bad: sumBy(counts, ({ bad }) => bad), total: sumBy(counts, ({ total }) => total) };
    return { id, title, started_at, resolved_at, pools, ...totals };
  });
  const tenantWarnings = await listOverflowWarnings(
    store,
    { metrics: [], edges: byTenant.edges, group_by: ["tenant"], filter: {} },
    byTenant.groups,
  );
  return {
    ...status,
    warnings: mergeWarnings([status, { warnings: tenantWarnings }]),
    overall,
    burn_down,
    tenants: rankGroups(byTenant, "tenant"),
    pools: rankGroups(byPool, "pool"),
    incidents: rankBySpend(incidentCounts),
  };
}
