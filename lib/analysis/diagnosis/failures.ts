import type { Store } from "#lib/query/index.ts";
import { buildIdExpression, createRowFilter } from "#lib/storage/index.ts";
import { HOUR, type TimeRange } from "#lib/util/index.ts";
import type { FailureCount } from "./types.ts";

const MAX_EXAMINED_FAILURES = 50_000;
const MAX_LISTED_FAILURES = 8;

/** Counts the failed attempts to `pool` by status and error, over the first hour of `run`, or the latest if it is ongoing. */
export async function countFailures(
  store: Store,
  { pool, from, to, ongoing }: TimeRange & { pool: string; ongoing: boolean },
): Promise<FailureCount[]> {
  const { condition } = await createRowFilter(store, { pool: [pool] });
  const start = ongoing ? Math.max(from, to - HOUR) : from;
  // Words with a digit are ids and amounts, which would make every error distinct.
  const rows = await store.sql<FailureCount[]>`
    select status, min(error) as error, count(*)::int as count, max(provider_request_id) as provider_request_id
    from (
      select ts, status, error, ${store.sql.unsafe(buildIdExpression("provider_request_id"))} as provider_request_id
      from records
      where ts >= ${new Date(start)} and ts < ${new Date(Math.min(to, start + HOUR))} and ${condition}
        and (status not between 200 and 299 or error is not null or partial or (status is null and throttle_class is not null))
      order by ts limit ${MAX_EXAMINED_FAILURES}
    ) failures
    group by status, regexp_replace(error, '\\S*\\d\\S*', '', 'g') order by count desc, status limit ${MAX_LISTED_FAILURES}`;
  return [...rows];
}
