import { previewRule, runBacktest } from "#lib/alerts/index.ts";
import {
  buildPoolReport,
  buildSloReport,
  buildStatement,
  diagnosePool,
  findRetryFaults,
  forecastCapacity,
  listEpisodes,
  planCapacity,
  readPanelData,
  readSloStatus,
  readSpend,
  runWhatIf,
} from "#lib/analysis/index.ts";
import { listCustomDimensions, type Store, storeUsageHour } from "#lib/query/index.ts";
import { writeQueryResponse } from "./query-response.ts";

/** The reads that can run in a worker thread. Arguments after the store, and results, must be structured-cloneable. */
export const READ_TASKS = {
  buildPoolReport,
  buildSloReport,
  buildStatement,
  diagnosePool,
  findRetryFaults,
  forecastCapacity,
  listCustomDimensions,
  listEpisodes,
  planCapacity,
  previewRule,
  readPanelData,
  readSloStatus,
  readSpend,
  runBacktest,
  runWhatIf,
  storeUsageHour,
  writeQueryResponse,
} satisfies Record<string, (store: Store, ...args: never[]) => Promise<unknown>>;

export type ReadTaskName = keyof typeof READ_TASKS;
export type ReadTaskArguments<Name extends ReadTaskName> =
  Parameters<(typeof READ_TASKS)[Name]> extends [Store, ...infer Arguments] ? Arguments : never;
export type ReadTaskResult<Name extends ReadTaskName> = Awaited<ReturnType<(typeof READ_TASKS)[Name]>>;

export interface ReadRequest {
  name: ReadTaskName;
  args: unknown[];
  now: number;
}

/** An error's class and fields do not survive the structured clone, so a failure is returned as data. */
export type ReadOutcome = { result: unknown } | { error: { message: string; code: string; status: number } };

export interface ReadWorkerOptions {
  databaseUrl: string;
  logLevel: string;
}

export const runReadTask = (store: Store, { name, args }: ReadRequest): Promise<unknown> =>
  (READ_TASKS[name] as (store: Store, ...args: unknown[]) => Promise<unknown>)(store, ...args);
