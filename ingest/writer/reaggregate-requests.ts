import {
  type AttemptRow,
  aggregateRequest,
  groupByRequestId,
  isAttempt,
  type RecordRow,
  splitIntoRequests,
  toEpochDay,
} from "#lib/storage/index.ts";
import { appendToGroup } from "#lib/util/index.ts";
import type { ChangeSet } from "./change-set.ts";
import { computeTaskKey } from "./row-builder.ts";

/** The maximum number of attempts per `request_id`. Further attempts are treated as having no id. */
export const MAX_LINKED_ATTEMPTS = 1000;

type RequestReference = Pick<RecordRow, "request_key" | "record">;

function enqueueRequestLookups({ stored }: ChangeSet, rows: Iterable<RequestReference>): void {
  for (const { request_key, record } of rows) {
    if (request_key !== null)
      stored.byRequest.enqueueLookup(request_key, toEpochDay(record.ts) - 1, toEpochDay(record.ts) + 1);
  }
}

/** Loads all attempts of the requests that `rows` belong to, across adjacent days. */
export async function loadRequests(change: ChangeSet, rows: Iterable<RequestReference>): Promise<void> {
  enqueueRequestLookups(change, rows);
  const found = await change.stored.byRequest.fetchPending();
  if (found.length > 0) await loadRequests(change, found);
}

/** Subtracts each affected request's previous state from the rollups, and adds its new state. */
export function reaggregateRequests(change: ChangeSet): void {
  const { accumulator } = change;
  const affected = new Map<number, AttemptRow[]>();
  for (const row of change.removed) {
    if (!isAttempt(row)) continue;
    if (row.request_key === null) aggregateRequest(accumulator, [row], -1);
    else affected.set(row.request_key, []);
  }
  for (const row of change.added) {
    if (!isAttempt(row)) continue;
    if (row.request_key === null) aggregateRequest(accumulator, [row], 1);
    else appendToGroup(affected, row.request_key, row);
  }

  for (const [key, added] of affected) {
    const stored = change.stored.byRequest.get(key) as readonly AttemptRow[];
    for (const rows of groupByRequestId(stored.length === 0 ? added : [...stored, ...added])) {
      let remaining = rows;
      if (stored.length > 0) {
        for (const request of splitIntoRequests(rows.filter((row) => row.serial !== 0)))
          aggregateRequest(accumulator, request, -1);
        remaining = change.filterRetained(rows);
      }
      if (remaining.length > MAX_LINKED_ATTEMPTS) remaining = unlinkExcessAttempts(change, remaining);
      for (const request of splitIntoRequests(remaining))
        aggregateRequest(accumulator, moveToFirstTask(change, request), 1);
    }
  }
}

function unlinkExcessAttempts(change: ChangeSet, rows: AttemptRow[]): AttemptRow[] {
  for (const row of rows.slice(MAX_LINKED_ATTEMPTS)) {
    if (row.serial !== 0) continue;
    change.overLimitIds.add(row);
    aggregateRequest(change.accumulator, [row], 1);
  }
  return rows.filter((row) => row.request_key !== null);
}

/** Moves every attempt of a request into the task of its first. */
function moveToFirstTask(change: ChangeSet, request: AttemptRow[]): AttemptRow[] {
  const task = request[0]?.record.task_id ?? null;
  if (request.every((row) => row.task === task)) return request;
  return request.map((row) => {
    if (row.task === task) return row;
    const moved = { ...row, serial: 0, task, task_key: computeTaskKey(task, row.record) };
    change.removeRow(row);
    change.added.add(moved);
    return moved;
  });
}
