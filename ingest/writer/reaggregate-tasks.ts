import type { TransactionSql } from "postgres";
import {
  addToTaskDays,
  aggregateTaskDays,
  belongsToTaskDay,
  compareAttemptMarkers,
  mergeTaskEndpoints,
  type RecordRow,
  summariseTaskRows,
  type TaskDay,
  toEpochDay,
} from "#lib/storage/index.ts";
import { DAY } from "#lib/util/index.ts";
import type { ChangeSet } from "./change-set.ts";

/** From this many records in a day, a task's summary is stored and its rows are not read again. */
const MIN_ROWS_TO_SUMMARISE = 32;

interface TaskChanges {
  removed: RecordRow[];
  added: RecordRow[];
}

const isSummarised = (summarised: readonly TaskDay[], day: number) => summarised.some((part) => part.day === day);

/** Subtracts each affected task's previous state from the rollups, and adds its new state. */
export async function reaggregateTasks(tx: TransactionSql, change: ChangeSet): Promise<void> {
  const affected = new Map<number, TaskChanges>();
  for (const side of ["removed", "added"] as const) {
    for (const row of change[side]) {
      if (row.task_key !== null)
        affected.getOrInsertComputed(row.task_key, () => ({ removed: [], added: [] }))[side].push(row);
    }
  }
  if (affected.size === 0) return;
  if (change.hasReplacedRows) await loadTasks(change, [...change.removed, ...change.added]);

  const toStore: { task_key: number; day: number; summaries: TaskDay[] }[] = [];
  for (const [key, task] of affected) {
    const rows = change.stored.byTask.get(key);
    const summarised = change.stored.getSummaries(key);
    const after = summarised.map((part) => ({ ...part, summary: { ...part.summary } }));
    if (rows.length > 0 || after.length > 0) {
      aggregateTaskDays(change.accumulator, addToTaskDays([...summarised], rows), -1);
      addToTaskDays(after, change.filterRetained(rows));
    }
    addToTaskDays(after, task.added);
    if (task.removed.length > 0) {
      for (const part of after.slice(0, summarised.length)) await subtractRemovedRows(change, key, task, part);
    }
    aggregateTaskDays(change.accumulator, after, 1);

    if (summarised.length === 0 && rows.length + task.added.length < MIN_ROWS_TO_SUMMARISE) continue;
    const changedDays = new Set([...task.removed, ...task.added].map((row) => toEpochDay(row.record.ts)));
    for (const [day, summaries] of Map.groupBy(after, (part) => part.day)) {
      if (changedDays.has(day) || !isSummarised(summarised, day)) toStore.push({ task_key: key, day, summaries });
    }
  }
  if (toStore.length === 0) return;
  await tx`
    insert into task_days select * from json_populate_recordset(null::task_days, ${JSON.stringify(toStore)}::text::json)
    on conflict (task_key, day) do update set summaries = excluded.summaries`;
}

/** Loads the tasks of `rows` across adjacent days: their summaries where stored, else their rows. */
export async function loadTasks({ stored }: ChangeSet, rows: readonly RecordRow[]): Promise<void> {
  await stored.fetchSummaries(rows);
  const enqueueAdjacentDays = (key: number, day: number) => {
    const summarised = stored.getSummaries(key);
    if (summarised.length === 0) return stored.byTask.enqueueLookup(key, day - 1, day + 1);
    for (const taskDay of [day, ...summarised.map((part) => part.day)]) {
      for (const adjacentDay of [taskDay - 1, taskDay, taskDay + 1]) {
        if (!isSummarised(summarised, adjacentDay)) stored.byTask.enqueueLookup(key, adjacentDay, adjacentDay);
      }
    }
  };
  for (let found = rows; found.length > 0; found = await stored.byTask.fetchPending()) {
    for (const { task_key, record } of found)
      if (task_key !== null) enqueueAdjacentDays(task_key, toEpochDay(record.ts));
  }
}

/**
 * Subtracts `task.removed` from a stored summary. If a removed row was its `first`, `latest` or `verdict`, the
 * replacement is searched only between that end of the day and the best added row, which is usually the same call.
 */
async function subtractRemovedRows(change: ChangeSet, key: number, task: TaskChanges, part: TaskDay): Promise<void> {
  const filterByTaskDay = (rows: readonly RecordRow[]) => rows.filter((row) => belongsToTaskDay(part, row));
  const { summary, day } = part;
  const removed = summariseTaskRows(filterByTaskDay(task.removed));
  const added = summariseTaskRows(filterByTaskDay(task.added));
  summary.cost -= removed.cost;
  summary.priced -= removed.priced;
  summary.records -= removed.records;

  const [start, end] = [day * DAY, (day + 1) * DAY - 1];
  const timeRanges: [number, number][] = [];
  if (removed.first && summary.first && compareAttemptMarkers(removed.first, summary.first) === 0) {
    summary.first = added.first;
    timeRanges.push([start, added.first?.ts ?? end]);
  }
  if (removed.latest && summary.latest && compareAttemptMarkers(removed.latest, summary.latest) === 0) {
    summary.latest = added.latest;
    timeRanges.push([added.latest?.ts ?? start, end]);
  }
  if (removed.verdict && removed.verdict.ts === summary.verdict?.ts) {
    summary.verdict = added.verdict;
    timeRanges.push([added.verdict?.ts ?? start, end]);
  }
  for (const [from, to] of timeRanges) {
    mergeTaskEndpoints(
      summary,
      summariseTaskRows(filterByTaskDay(change.filterRetained(await change.stored.findTaskRows(key, day, from, to)))),
    );
  }
}
