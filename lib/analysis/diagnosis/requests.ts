import { isSuccessful, type NormalizedAttempt } from "#lib/model/index.ts";
import { type AttemptRow, groupByRequestId, splitIntoRequests } from "#lib/storage/index.ts";

/** One request's attempts on the pool, in the order sent. */
export interface LoggedRequest {
  attempts: NormalizedAttempt[];
  first: NormalizedAttempt;
  last: NormalizedAttempt;
  success: NormalizedAttempt | undefined;
}

/** The fields of a row that grouping needs. */
export type LoggedAttemptRow = Pick<AttemptRow, "record" | "key" | "request_key">;

export const getAttemptEndTime = ({ ts, latency_ms }: NormalizedAttempt) => ts + (latency_ms ?? 0);

/** Groups `rows` into requests, sorted by the time of their first attempt. */
export function groupLoggedRequests(rows: readonly LoggedAttemptRow[]): LoggedRequest[] {
  const rowsByRequestKey = Map.groupBy(rows, (row) => row.request_key ?? row);
  return [...rowsByRequestKey.values()]
    .flatMap((candidates) => [...groupByRequestId(candidates)].flatMap(splitIntoRequests))
    .map((request) => {
      const attempts = request.map(({ record }) => record);
      const [first, last] = [attempts[0], attempts.at(-1)] as [NormalizedAttempt, NormalizedAttempt];
      return { attempts, first, last, success: attempts.find(isSuccessful) };
    })
    .sort((a, b) => a.first.ts - b.first.ts);
}
