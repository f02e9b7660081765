import { setTimeout as sleep } from "node:timers/promises";
import type { Database } from "#db/connect.ts";
import { LOCKS } from "#db/locks.ts";
import type { Store } from "#lib/query/index.ts";
import { type Logger, SECOND, UserError } from "#lib/util/index.ts";
import { listOverrides } from "../overrides/store.ts";
import type { QuotaAmounts } from "./amounts.ts";
import { createQuotaEnvironment, readUngovernedUsage } from "./environment.ts";
import { type Fleet, type LeaseRenewal, renewLeases } from "./fleet.ts";
import { readFleet, writeFleet } from "./fleet-store.ts";
import type { LeaseResponse } from "./protocol.ts";
import { buildLeaseReports, type LeaseReport } from "./report.ts";

interface PendingRenewal extends PromiseWithResolvers<LeaseResponse> {
  renewal: LeaseRenewal;
}

/** Each transaction reads every lease, so the delay between transactions grows with their number. */
const BATCH_DELAY_MS = { min: 50, perLease: 0.5, max: 500 };
const USAGE_TTL_MS = 2 * SECOND;
const MAX_GOVERNORS_PER_SCOPED_KEY = 1000;

/** Renews leases by group commit. A transaction-level advisory lock serialises the batches of all replicas. */
export class LeaseService {
  private readonly pending = new Map<string, PendingRenewal>();
  private isCommitting = false;
  private ungovernedUsage: ReadonlyMap<string, QuotaAmounts> = new Map();
  private nextUsageReadAt = 0;
  private readonly dependencies: { db: Database; store: Store; log: Logger };

  constructor(dependencies: LeaseService["dependencies"]) {
    this.dependencies = dependencies;
  }

  renewLease(renewal: LeaseRenewal): Promise<LeaseResponse> {
    const key = `${renewal.keyId} ${renewal.governorId}`;
    this.pending.get(key)?.reject(new UserError("A later renewal of this lease replaced this one.", "conflict", 409));
    const pending = { renewal, ...Promise.withResolvers<LeaseResponse>() };
    this.pending.set(key, pending);
    if (!this.isCommitting) void this.commitPending();
    return pending.promise;
  }

  async listLeases(pool?: string): Promise<LeaseReport[]> {
    const { db, store } = this.dependencies;
    const [{ fleet }, settings, usage] = await Promise.all([
      readFleet(db.sql),
      store.settings.getSnapshot(),
      readUngovernedUsage(store, Date.now()),
    ]);
    return buildLeaseReports(fleet, createQuotaEnvironment(settings, usage), pool);
  }

  private async commitPending(): Promise<void> {
    this.isCommitting = true;
    while (this.pending.size > 0) {
      const batch = [...this.pending.values()];
      this.pending.clear();
      const leaseCount = await this.commitBatch(batch).catch((error) => {
        for (const { reject } of batch) reject(error);
        return 0;
      });
      const { min, perLease, max } = BATCH_DELAY_MS;
      await sleep(Math.min(max, min + leaseCount * perLease), undefined, { ref: false });
    }
    this.isCommitting = false;
  }

  /** Returns the number of leases in the fleet. */
  private async commitBatch(batch: PendingRenewal[]): Promise<number> {
    const { db, store } = this.dependencies;
    if (batch.some(({ renewal }) => renewal.request.pools.length > 0)) this.refreshUngovernedUsage();
    const [settings, overrides] = await Promise.all([store.settings.getSnapshot(), listOverrides(db, Date.now())]);
    const environment = createQuotaEnvironment(settings, this.ungovernedUsage);
    const { admitted, results, leaseCount } = await db.sql.begin(async (tx) => {
      await tx`select pg_advisory_xact_lock(${LOCKS.leases})`;
      const { fleet, now } = await readFleet(tx);
      const admitted = rejectExcessGovernors(fleet, batch);
      const results = renewLeases(
        fleet,
        admitted.map(({ renewal }) => renewal),
        overrides,
        environment,
        now,
      );
      await writeFleet(
        tx,
        fleet,
        results.map(({ lease }) => lease),
      );
      return { admitted, results, leaseCount: fleet.leases.length };
    });
    for (const [index, { response }] of results.entries()) admitted[index]?.resolve(response);
    return leaseCount;
  }

  /** Runs in the background, so that a slow read of the rollups does not delay renewals. */
  private refreshUngovernedUsage(): void {
    if (Date.now() < this.nextUsageReadAt) return;
    this.nextUsageReadAt = Number.POSITIVE_INFINITY;
    readUngovernedUsage(this.dependencies.store, Date.now())
      .then((usage) => {
        this.ungovernedUsage = usage;
      })
      .catch((err) => this.dependencies.log.warn({ err }, "The ungoverned usage could not be read"))
      .finally(() => {
        this.nextUsageReadAt = Date.now() + USAGE_TTL_MS;
      });
  }
}

/** Rejects new governors of a tenant-scoped key beyond `MAX_GOVERNORS_PER_SCOPED_KEY`, and returns the other renewals. */
function rejectExcessGovernors({ leases }: Fleet, batch: PendingRenewal[]): PendingRenewal[] {
  const governorIds = new Map<number, Set<string>>();
  const getGovernorIds = (keyId: number) => governorIds.getOrInsertComputed(keyId, () => new Set());
  for (const { tenantScoped, keyId, governorId } of leases) if (tenantScoped) getGovernorIds(keyId).add(governorId);
  return batch.filter(({ renewal: { tenants, keyId, governorId }, reject }) => {
    const ids = getGovernorIds(keyId);
    if (!tenants || ids.has(governorId) || ids.size < MAX_GOVERNORS_PER_SCOPED_KEY) return ids.add(governorId);
    const message = `A tenant-scoped key may hold at most ${MAX_GOVERNORS_PER_SCOPED_KEY} leases.`;
    reject(new UserError(message, "too_many_leases", 429));
    return false;
  });
}
