import { randomUUID } from "node:crypto";
import type { AlertRow } from "#db/schema/alerts.ts";
import type { IncidentState } from "#db/schema/incidents.ts";
import { HOUR, MINUTE } from "#lib/util/index.ts";
import { formatAlertSummary, isUrgent } from "../describe.ts";
import { toMilliseconds } from "../durations.ts";
import { getLongestWindow, usesSignals } from "../rules/conditions.ts";
import type { Rule } from "../rules/schema.ts";
import { SEVERITIES } from "../rules/severities.ts";
import { compareByPrecedence, isAccountAlert, isPoolInAccount, sharesPages } from "./scope.ts";

/** The bounds of how long a ticket may stay in a resolved incident while the incident's data leaves its window. */
const MIN_TICKET_GRACE_MS = 15 * MINUTE;
export const MAX_TICKET_GRACE_MS = HOUR;
/** A page does not escalate an older incident, because a ticket that has been open for days is a separate problem. */
const MAX_ESCALATION_AGE_MS = HOUR;

interface AssignmentInput {
  /** Open and recently resolved incidents. */
  incidents: IncidentState[];
  /** Alerts that have fired and are open. */
  alerts: AlertRow[];
  rules: ReadonlyMap<string, Rule>;
  /** Alerts whose inhibition is `residual`. They do not keep an incident open. */
  residualAlertIds: ReadonlySet<string>;
  silencedIncidentIds: ReadonlySet<string | null>;
}

/** An incident, with an index of its open alerts. */
class IncidentGroup {
  readonly state: IncidentState;
  readonly accountAlerts: AlertRow[] = [];
  readonly tenants = new Set<string>();
  readonly ruleIds = new Set<string>();
  hasSharedPage = false;
  /** Whether an alert as urgent as the incident is still open. */
  isActive = false;
  isChanged = false;

  constructor(state: IncidentState) {
    this.state = { ...state, alertIds: [...state.alertIds] };
  }

  indexAlert(alert: AlertRow, rule: Rule | undefined, isResidual: boolean) {
    if (isAccountAlert(alert)) this.accountAlerts.push(alert);
    if (alert.labels.tenant) this.tenants.add(alert.labels.tenant);
    this.ruleIds.add(alert.ruleId);
    if (isResidual) return;
    this.hasSharedPage ||= sharesPages(rule);
    this.isActive ||= isUrgent(alert.severity) || !isUrgent(this.state.severity);
  }

  coversPool(pool: string): boolean {
    const { primaryPool, pools } = this.state;
    if (this.accountAlerts.some((alert) => isPoolInAccount(pool, alert))) return true;
    return primaryPool === null ? pools.includes(pool) : primaryPool === pool;
  }

  addAlert(alert: AlertRow, rule: Rule | undefined, isResidual: boolean) {
    const { state } = this;
    const isMoreSevere = SEVERITIES.indexOf(alert.severity) < SEVERITIES.indexOf(state.severity);
    if (isMoreSevere && state.resolvedAt === null) {
      Object.assign(state, { severity: alert.severity, title: formatAlertSummary(alert.rule, alert.labels) });
      this.isActive = false;
    }
    state.primaryPool ??= alert.labels.pool ?? null;
    const ownPools = alert.pools?.filter(
      (pool) => state.alertIds.length === 0 || isAccountAlert(alert) || this.coversPool(pool),
    );
    state.pools = [...new Set([...state.pools, ...(ownPools ?? [])])];
    state.alertIds.push(alert.id);
    this.isChanged = true;
    this.indexAlert(alert, rule, isResidual);
  }
}

/** Returns the group in `candidates` that `alert` concerns, if any. */
function findMatchingGroup(alert: AlertRow, candidates: IncidentGroup[]): IncidentGroup | undefined {
  const pools = alert.pools ?? [];
  if (isAccountAlert(alert)) {
    const byAccount = candidates.find((group) => pools.some((pool) => group.coversPool(pool)));
    if (byAccount) return byAccount;
  }
  const byPool = pools.map((pool) => candidates.find((group) => group.coversPool(pool)));
  if (byPool.length > 0 && byPool.every(Boolean)) return byPool[0];
  const { tenant } = alert.labels;
  return candidates.find((group) => {
    const hasPools = group.state.pools.length > 0;
    // One rule's alerts with no known pool share an incident, so that a storm of them does not open thousands.
    if (!hasPools && pools.length === 0 && group.ruleIds.has(alert.ruleId)) return true;
    return tenant && group.tenants.has(tenant) && (!hasPools || pools.length === 0);
  });
}

function getTicketGrace(rule: Rule): number {
  const windowMs = usesSignals(rule) ? 0 : getLongestWindow(rule);
  return Math.min(Math.max(windowMs + toMilliseconds(rule.keep_firing_for), MIN_TICKET_GRACE_MS), MAX_TICKET_GRACE_MS);
}

const createIncidentState = (alert: AlertRow, openedAt: number): IncidentState => ({
  id: randomUUID(),
  title: formatAlertSummary(alert.rule, alert.labels),
  severity: alert.severity,
  openedAt,
  resolvedAt: null,
  pools: [],
  primaryPool: null,
  alertIds: [],
});

/** Puts each firing alert in an incident, and resolves the incidents whose most urgent alerts have all closed. */
export function assignIncidents(input: AssignmentInput, now: number) {
  const { rules, residualAlertIds, silencedIncidentIds } = input;
  const groups = new Map(input.incidents.map((state) => [state.id, new IncidentGroup(state)]));

  function canStayInResolved(alert: AlertRow, incident: IncidentState | undefined): boolean {
    if (residualAlertIds.has(alert.id)) return true;
    const rule = rules.get(alert.ruleId);
    if (!rule || incident?.resolvedAt == null || isUrgent(alert.severity) || !isUrgent(incident.severity)) return false;
    return alert.activeAt <= incident.resolvedAt && now < incident.resolvedAt + getTicketGrace(rule);
  }

  function canJoin(alert: AlertRow, { state, hasSharedPage }: IncidentGroup): boolean {
    if (state.resolvedAt !== null) return canStayInResolved(alert, state);
    if (!isUrgent(alert.severity)) return true;
    const isEscalation = !isUrgent(state.severity);
    // Silencing a ticket's incident must not mute a later page.
    if (isEscalation && silencedIncidentIds.has(state.id)) return false;
    const isFirstPage = isEscalation || (sharesPages(rules.get(alert.ruleId)) && !hasSharedPage);
    return !isFirstPage || now - state.openedAt <= MAX_ESCALATION_AGE_MS;
  }

  const unassigned: AlertRow[] = [];
  for (const alert of input.alerts) {
    const group = groups.get(alert.incidentId ?? "");
    const isAssigned =
      group?.state.resolvedAt === null ||
      (alert.incidentId !== null && (alert.clearSince !== null || canStayInResolved(alert, group?.state)));
    if (isAssigned) group?.indexAlert(alert, rules.get(alert.ruleId), residualAlertIds.has(alert.id));
    else unassigned.push(alert);
  }

  // Open incidents are preferred to resolved ones, and among them the most urgent.
  const getRank = ({ state, hasSharedPage }: IncidentGroup) =>
    (state.resolvedAt === null ? 0 : 4) + (isUrgent(state.severity) ? 0 : 2) + (hasSharedPage ? 0 : 1);
  const assignments = new Map<string, string>();
  for (const alert of unassigned.sort(compareByPrecedence)) {
    const candidates = [...groups.values()].filter((group) => canJoin(alert, group));
    let group = findMatchingGroup(
      alert,
      candidates.sort((a, b) => getRank(a) - getRank(b)),
    );
    if (!group && residualAlertIds.has(alert.id)) continue;
    group ??= new IncidentGroup(createIncidentState(alert, alert.incidentId === null ? alert.activeAt : now));
    groups.set(group.state.id, group);
    group.addAlert(alert, rules.get(alert.ruleId), residualAlertIds.has(alert.id));
    assignments.set(alert.id, group.state.id);
  }

  for (const group of groups.values()) {
    if (group.state.resolvedAt !== null || group.isActive) continue;
    group.state.resolvedAt = now;
    group.isChanged = true;
  }
  return {
    /** Incident ids by alert id, for the alerts whose incident changed. */
    assignments,
    changedIncidents: [...groups.values()].filter(({ isChanged }) => isChanged).map(({ state }) => state),
  };
}
