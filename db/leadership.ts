import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { createPool } from "./connect.ts";

const RENEWAL_INTERVAL_MS = 1000;
/** A killed, frozen or partitioned leader is replaced after this long. */
const LEASE_MS = 7000;

export interface Leadership {
  isLeader(): boolean;
  resign(): Promise<void>;
}

/** Competes with the other replicas for the lease that lets one of them run singleton jobs. */
export async function startLeaderElection(url: string): Promise<Leadership> {
  const holder = randomUUID();
  // A pool of its own, so that renewals never wait behind other queries.
  const sql = createPool(url, { max: 1, query_timeout: 3 });
  const abortController = new AbortController();
  let leaseExpiresAt = 0;

  async function renewLease(): Promise<void> {
    const sentAt = performance.now();
    try {
      const { count } = await sql`
        insert into leader_lease as lease (holder, expires_at)
        values (${holder}, clock_timestamp() + ${`${LEASE_MS} ms`}::text::interval)
        on conflict (id) do update set holder = excluded.holder, expires_at = excluded.expires_at
        where lease.holder = excluded.holder or lease.expires_at < clock_timestamp()`;
      // Measured from before the request, so that the lease ends here before it ends in the database.
      leaseExpiresAt = count > 0 ? sentAt + LEASE_MS - RENEWAL_INTERVAL_MS : 0;
    } catch {
      // The last lease remains valid until it expires.
    }
  }

  async function runRenewalLoop(): Promise<void> {
    while (await sleep(RENEWAL_INTERVAL_MS, true, { signal: abortController.signal }).catch(() => false))
      await renewLease();
  }

  await renewLease();
  const renewalLoop = runRenewalLoop();
  return {
    isLeader: () => performance.now() < leaseExpiresAt,
    async resign() {
      abortController.abort();
      await renewalLoop;
      leaseExpiresAt = 0;
      // If this fails, the lease expires instead.
      await sql`delete from leader_lease where holder = ${holder}`.catch(() => {});
      await sql.end({ timeout: 1 });
    },
  };
}
