import { toEpochDay } from "../epoch.ts";
import type { RecordRow } from "../records/row.ts";
import type { RollupAccumulator } from "../rollups/accumulator.ts";
import { addRowToSummary, aggregateTask, createTaskSummary, mergeTaskSummary, type TaskSummary } from "./task.ts";
import type { ContributionSign } from "./units.ts";

/** One UTC day of one task id. As with requests, a day without the id ends a task. */
export interface TaskDay {
  tenant: string | null;
  task: string | null;
  day: number;
  summary: TaskSummary;
}

export const belongsToTaskDay = (taskDay: TaskDay, { record, task }: RecordRow) =>
  taskDay.task === task && taskDay.tenant === record.labels.tenant && taskDay.day === toEpochDay(record.ts);

/** Adds rows that share a task key to the days that they belong to. */
export function addToTaskDays(days: TaskDay[], rows: readonly RecordRow[]): TaskDay[] {
  for (const row of rows) {
    let taskDay = days.find((candidate) => belongsToTaskDay(candidate, row));
    if (!taskDay) {
      taskDay = {
        tenant: row.record.labels.tenant,
        task: row.task,
        day: toEpochDay(row.record.ts),
        summary: createTaskSummary(),
      };
      days.push(taskDay);
    }
    addRowToSummary(taskDay.summary, row);
  }
  return days;
}

export function aggregateTaskDays(
  accumulator: RollupAccumulator,
  days: readonly TaskDay[],
  sign: ContributionSign,
): void {
  const findAdjacentDay = (from: TaskDay, dayOffset: number) =>
    days.find(
      ({ day, task, tenant, summary }) =>
        day === from.day + dayOffset && task === from.task && tenant === from.tenant && summary.records > 0,
    );
  for (const start of days) {
    if (start.summary.records === 0 || findAdjacentDay(start, -1)) continue;
    let merged = start.summary;
    for (let taskDay = findAdjacentDay(start, 1); taskDay; taskDay = findAdjacentDay(taskDay, 1))
      merged = mergeTaskSummary({ ...merged }, taskDay.summary);
    aggregateTask(accumulator, merged, sign);
  }
}
