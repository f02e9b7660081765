import { setImmediate as yieldToRequests } from "node:timers/promises";
import { getFilteredDimensions } from "#lib/model/index.ts";
import type { Store } from "#lib/query/index.ts";
import { getLongRetentionGrain, selectCube } from "#lib/storage/index.ts";
import { ceilTo, DAY, floorTo, formatIsoTime, MINUTE, UserError } from "#lib/util/index.ts";
import { toMilliseconds } from "../durations.ts";
import { getLongestWindow, listConditions, usesSignals } from "../rules/conditions.ts";
import type { Rule } from "../rules/schema.ts";
import type { AlertLabels, BacktestEpisode, BacktestResponse, EvaluationPeriod } from "../types.ts";
import { loadRuleEvaluator } from "./batch.ts";
import type { RuleEvaluator } from "./rule-evaluator.ts";
import { type AlertState, advanceAlertState } from "./state-machine.ts";
import { getRuleTiming, isEvaluationDue } from "./transitions.ts";
import { iterateMinutes } from "./windows.ts";

const MAX_DAYS = 35;
/** The range is read in chunks of at least this duration, which bounds memory. */
const MIN_CHUNK_MS = DAY;
const MAX_EPISODES = 100_000;
const STEPS_BETWEEN_YIELDS = 100_000;

/** The state of one group, carried between chunks. */
interface GroupState {
  labels: AlertLabels;
  alert: AlertState | null;
}

const PENDING: AlertState = { activeAt: 0, firedAt: null, clearSince: null, noDataSince: null };

function replayGroup(
  rule: Rule,
  evaluator: RuleEvaluator,
  groupIndex: number,
  groupState: GroupState,
  times: number[],
  episodes: BacktestEpisode[],
) {
  const timing = getRuleTiming(rule);
  let { alert } = groupState;
  const stepsToFire = Math.ceil(timing.for / Math.max(MINUTE, ceilTo(toMilliseconds(rule.every), MINUTE)));
  for (let index = 0; index < times.length; index++) {
    // An alert that starts now cannot fire before `earliestFireTime`. If the rule is not met then, skip past it.
    const earliestFireTime = alert === null && stepsToFire > 0 ? times[index + stepsToFire] : undefined;
    if (earliestFireTime !== undefined && evaluator.evaluateGroup(groupIndex, earliestFireTime, PENDING) !== "met") {
      index += stepsToFire;
      continue;
    }
    const now = times[index] as number;
    const next = advanceAlertState(alert, evaluator.evaluateGroup(groupIndex, now, alert), timing, now);
    if (alert?.firedAt != null && (next === "recovered" || next === "no_data"))
      episodes.push({
        labels: groupState.labels,
        fired_at: formatIsoTime(alert.firedAt),
        resolved_at: formatIsoTime(now),
        reason: next,
      });
    alert = typeof next === "string" ? null : next;
  }
  groupState.alert = alert;
}

export function getBacktestPeriod(range: { from: number; to: number }, now: number): EvaluationPeriod {
  const from = floorTo(range.from, MINUTE);
  const to = floorTo(Math.min(range.to, now), MINUTE);
  if (range.to <= range.from || to < from) throw new UserError("from must be before to, and in the past.");
  if (to - from > MAX_DAYS * DAY) throw new UserError(`A backtest spans at most ${MAX_DAYS} days.`);
  return { first: from, last: to, now };
}

/** Past raw retention, only the pool's labels keep one-minute rollups. */
function getFirstEvaluableTime({ cutoffs }: Store, rule: Rule): number {
  const filters = [rule.filter, ...listConditions(rule.when).map(({ filter = {} }) => filter)];
  const cube = selectCube([...rule.group_by, ...filters.flatMap(getFilteredDimensions)]);
  return usesSignals(rule) || getLongRetentionGrain(cube) === 1 ? 0 : cutoffs.retentionCutoff * MINUTE;
}

/** Runs the production state machine at each minute of `range`, over the currently stored data. */
export async function runBacktest(
  store: Store,
  rule: Rule,
  range: { from: number; to: number },
  now: number,
): Promise<BacktestResponse> {
  const { first: requestedFrom, last: to } = getBacktestPeriod(range, now);
  const from = Math.max(requestedFrom, getFirstEvaluableTime(store, rule));
  const retentionNote = `This rule cannot be replayed before ${formatIsoTime(from)}, because it needs per-minute data that is kept only as long as raw records.`;
  if (from > to) throw new UserError(`${retentionNote} Choose a later range.`);
  const every = toMilliseconds(rule.every);
  const chunkMs = Math.max(MIN_CHUNK_MS, getLongestWindow(rule));
  const episodes: BacktestEpisode[] = [];
  const openGroups = new Map<string, GroupState>();

  for (let first = from; first <= to; first += chunkMs) {
    const last = Math.min(first + chunkMs - MINUTE, to);
    const openAlertLabels = [...openGroups.values()].map(({ labels }) => labels);
    const evaluator = await loadRuleEvaluator(store, rule, { first, last, now }, openAlertLabels);
    const times = [...iterateMinutes(first, last)].filter((time) => isEvaluationDue(every, time - MINUTE, time));
    const groupsBetweenYields = Math.ceil(STEPS_BETWEEN_YIELDS / times.length);
    for (const [groupIndex, { key, labels }] of evaluator.groups.entries()) {
      if (groupIndex % groupsBetweenYields === 0) await yieldToRequests();
      const groupState = openGroups.get(key) ?? { labels, alert: null };
      replayGroup(rule, evaluator, groupIndex, groupState, times, episodes);
      if (groupState.alert) openGroups.set(key, groupState);
      else openGroups.delete(key);
      if (episodes.length > MAX_EPISODES)
        throw new UserError(`This rule would have fired more than ${MAX_EPISODES} times. Try a shorter range.`);
    }
  }
  for (const { labels, alert } of openGroups.values()) {
    if (alert?.firedAt != null)
      episodes.push({ labels, fired_at: formatIsoTime(alert.firedAt), resolved_at: null, reason: null });
  }
  episodes.sort((a, b) => (a.fired_at < b.fired_at ? -1 : Number(a.fired_at > b.fired_at)));
  return {
    episodes,
    from: formatIsoTime(from),
    to: formatIsoTime(to),
    ...(from > requestedFrom && { warning: retentionNote }),
  };
}
