import type { Sql, TransactionSql } from "postgres";
import { createEmptyFleet, type Fleet } from "./fleet.ts";
import type { ThrottleControl } from "./throttle-control.ts";
import type { Lease } from "./types.ts";

type StoredState = Pick<Fleet, "updatedAt" | "learningUntil"> & { controls: [string, ThrottleControl][] };

/** Returns the fleet with the database's time, which all replicas use so that their clocks need not agree. */
export async function readFleet(sql: Sql | TransactionSql): Promise<{ fleet: Fleet; now: number }> {
  const [row] = await sql<{ now: Date; leases: Lease[] | null; state: StoredState | null }[]>`
    select statement_timestamp() as now,
      (select json_agg(lease) from quota_leases where expires_at > statement_timestamp()) as leases,
      (select state from quota_state) as state`;
  const { now = new Date(), leases, state } = row ?? {};
  return {
    fleet: { ...createEmptyFleet(), ...state, controls: new Map(state?.controls), leases: leases ?? [] },
    now: now.getTime(),
  };
}

/** Rounds fractions to 6 significant digits, which makes a stored lease about a third smaller. */
const shortenNumber = (_key: string, value: unknown) =>
  typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(6)) : value;

/** Stores `renewedLeases` and the state of `fleet`, and deletes the leases that expired a minute ago. */
export async function writeFleet(tx: TransactionSql, fleet: Fleet, renewedLeases: Lease[]): Promise<void> {
  const { updatedAt, learningUntil, controls } = fleet;
  const state: StoredState = { updatedAt, learningUntil, controls: [...controls] };
  await Promise.all([
    tx`insert into quota_leases (key_id, governor_id, expires_at, lease)
      select (lease->>'keyId')::int, lease->>'governorId', to_timestamp((lease->>'expiresAt')::float8 / 1000), lease
      from json_array_elements(${JSON.stringify(renewedLeases, shortenNumber)}::text::json) as lease
      on conflict (key_id, governor_id) do update set expires_at = excluded.expires_at, lease = excluded.lease`,
    tx`insert into quota_state (state) values (${JSON.stringify(state)}::text::json)
      on conflict (singleton) do update set state = excluded.state`,
    tx`delete from quota_leases where expires_at < statement_timestamp() - interval '1 minute'`,
  ]);
}

export async function deleteLease(sql: Sql, keyId: number, governorId: string): Promise<void> {
  await sql`delete from quota_leases where key_id = ${keyId} and governor_id = ${governorId}`;
}
