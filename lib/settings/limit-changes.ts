import { isDeepStrictEqual } from "node:util";
import type { Sql } from "postgres";
import type { Database } from "#db/connect.ts";
import { limitChanges } from "#db/schema/capacity.ts";
import { LIMIT_KINDS, type LimitKind } from "#lib/model/index.ts";

type LimitValues = Partial<Record<LimitKind, number | null>>;

export interface LimitChange {
  /** Before merges. */
  pool: string;
  ts: number;
  previous: LimitValues | null;
  current: LimitValues | null;
}

const pickLimitValues = (setting: LimitValues | null) =>
  setting && Object.fromEntries(LIMIT_KINDS.map((kind) => [kind, setting[kind] ?? null]));

/** Records an edit of a pool's configured limits, unless it changed no value. */
export async function recordLimitChange(tx: Pick<Database["orm"], "insert">, change: LimitChange): Promise<void> {
  const [previous, current] = [pickLimitValues(change.previous), pickLimitValues(change.current)];
  if (isDeepStrictEqual(previous, current)) return;
  await tx.insert(limitChanges).values({ pool: change.pool, changedAt: new Date(change.ts), previous, current });
}

/** Lists the edits of configured limits after `from`, oldest first. */
export const listLimitChanges = async (sql: Sql, from: number): Promise<LimitChange[]> =>
  sql<LimitChange[]>`
    select pool, (extract(epoch from changed_at) * 1000)::float8 as ts, previous, current
    from limit_changes where changed_at > ${new Date(from)} order by changed_at`;
