import { isNull, sql } from "drizzle-orm";
import type { PgColumn } from "drizzle-orm/pg-core";
import type { Database, Executor } from "#db/connect.ts";
import { LOCKS } from "#db/locks.ts";
import { alertChannels } from "#db/schema/alerts.ts";
import { UserError } from "#lib/util/index.ts";

export type Transaction = Parameters<Parameters<Database["orm"]["transaction"]>[0]>[0];

export const IS_LIVE_CHANNEL = isNull(alertChannels.retiredAt);

/** Matches a queued delivery whose latest attempt has failed and been recorded. */
export const IS_AWAITING_RETRY = sql`state = 'queued' and (log -> -1 ->> 'attempt')::int = tries`;

/** Binds `ids` as one array parameter, whatever their count. */
export const matchesAnyId = (column: PgColumn, ids: readonly string[]) => sql`${column} = any(${`{${ids}}`}::uuid[])`;

export const createNotFoundError = (resourceType: string, reference: string) =>
  new UserError(`There is no ${resourceType} ${JSON.stringify(reference)}.`, "not_found", 404);

export const createConflictError = (message: string) => new UserError(message, "conflict", 409);

/** Runs `callback` under an advisory lock, because rules and channels reference each other by name. */
export const editAlertConfiguration = <T>({ orm }: { orm: Executor }, callback: (tx: Transaction) => Promise<T>) =>
  orm.transaction(async (tx) => {
    await tx.execute(sql`select pg_advisory_xact_lock(${LOCKS.alertConfiguration})`);
    return callback(tx);
  });
