import { type CustomLabels, isSuccessful } from "#lib/model/index.ts";
import { toEpochMinute } from "../epoch.ts";
import { type AttemptRow, getAttemptRank, isAttempt, isInRequest, type RecordRow } from "../records/row.ts";
import type { RollupAccumulator } from "../rollups/accumulator.ts";
import { getRollupLabels, REQUEST_CELL_STATUS } from "./rollup-labels.ts";
import { type ContributionSign, toPicodollars } from "./units.ts";

/** The fields that a task summary stores of its first and latest attempts. */
export interface AttemptMarker {
  ts: number;
  rank: number;
  key: number;
  series: number;
  /** Both are absent from the summaries that earlier versions stored. */
  labels?: CustomLabels | null;
  sender?: number;
  succeeded: boolean;
}

/** All that a task's metrics depend on. Summaries of any two parts of a task combine into that of the whole. */
export interface TaskSummary {
  first: AttemptMarker | null;
  latest: AttemptMarker | null;
  verdict: { ts: number; accepted: boolean } | null;
  cost: number;
  priced: number;
  records: number;
}

export const createTaskSummary = (): TaskSummary => ({
  first: null,
  latest: null,
  verdict: null,
  cost: 0,
  priced: 0,
  records: 0,
});

export const createAttemptMarker = (row: AttemptRow): AttemptMarker => ({
  ts: row.record.ts,
  rank: getAttemptRank(row.record),
  key: row.key,
  series: row.series.id,
  labels: getRollupLabels(row),
  sender: row.sender,
  succeeded: isSuccessful(row.record),
});

export const compareAttemptMarkers = (a: AttemptMarker, b: AttemptMarker) =>
  a.ts - b.ts || a.rank - b.rank || a.key - b.key;

function updateEndpoints(
  target: TaskSummary,
  first: AttemptMarker | null,
  latest: AttemptMarker | null,
  acceptance: TaskSummary["verdict"],
): void {
  if (first && (!target.first || compareAttemptMarkers(first, target.first) < 0)) target.first = first;
  if (latest && (!target.latest || compareAttemptMarkers(latest, target.latest) > 0)) target.latest = latest;
  if (
    acceptance &&
    (!target.verdict ||
      acceptance.ts > target.verdict.ts ||
      (acceptance.ts === target.verdict.ts && !acceptance.accepted))
  ) {
    target.verdict = acceptance;
  }
}

export const mergeTaskEndpoints = (target: TaskSummary, part: TaskSummary) =>
  updateEndpoints(target, part.first, part.latest, part.verdict);

export function mergeTaskSummary(target: TaskSummary, part: TaskSummary): TaskSummary {
  mergeTaskEndpoints(target, part);
  target.cost += part.cost;
  target.priced += part.priced;
  target.records += part.records;
  return target;
}

/** The row's series must have been saved. */
export function addRowToSummary(target: TaskSummary, row: RecordRow): void {
  target.records++;
  if (row.record.type === "task")
    updateEndpoints(target, null, null, { ts: row.record.ts, accepted: row.record.accepted });
  if (!isAttempt(row) || !isInRequest(row)) return;
  const marker = createAttemptMarker(row);
  updateEndpoints(target, marker, marker, null);
  target.cost += toPicodollars(row.cost_usd);
  if (row.cost_usd !== null) target.priced++;
}

export function summariseTaskRows(rows: readonly RecordRow[]): TaskSummary {
  const summary = createTaskSummary();
  for (const row of rows) addRowToSummary(summary, row);
  return summary;
}

export function aggregateTask(
  accumulator: RollupAccumulator,
  { first, latest, verdict: acceptance, cost, priced }: TaskSummary,
  sign: ContributionSign,
): void {
  if (!first || !latest) return;
  const labelSet = accumulator.getLabelSet(first.labels ?? null, first.sender ?? null, REQUEST_CELL_STATUS);
  const cell = accumulator.getCell(toEpochMinute(first.ts), accumulator.getSeriesReference(first.series), labelSet);
  accumulator.add(cell, "tasks", sign);
  if (acceptance ? acceptance.accepted : latest.succeeded) accumulator.add(cell, "tasks_accepted", sign);
  accumulator.add(cell, "task_cost", sign * cost);
  if (priced > 0) accumulator.add(cell, "task_priced", sign);
}
