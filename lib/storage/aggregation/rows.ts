import { groupByRequestId, isAttempt, type RecordRow, splitIntoRequests } from "../records/row.ts";
import type { RollupAccumulator } from "../rollups/accumulator.ts";
import { aggregateRecord } from "./record.ts";
import { aggregateRequest } from "./request.ts";
import { addToTaskDays, aggregateTaskDays } from "./task-days.ts";
import type { ContributionSign } from "./units.ts";

/** Aggregates `rows`, and the requests and tasks that they form. */
export function aggregateRows(
  accumulator: RollupAccumulator,
  rows: readonly RecordRow[],
  sign: ContributionSign,
): void {
  for (const row of rows) aggregateRecord(accumulator, row, sign);
  for (const [key, attempts] of Map.groupBy(rows.filter(isAttempt), (row) => row.request_key)) {
    const requests =
      key === null ? attempts.map((row) => [row]) : [...groupByRequestId(attempts)].flatMap(splitIntoRequests);
    for (const request of requests) aggregateRequest(accumulator, request, sign);
  }
  for (const [key, taskRows] of Map.groupBy(rows, (row) => row.task_key))
    if (key !== null) aggregateTaskDays(accumulator, addToTaskDays([], taskRows), sign);
}
