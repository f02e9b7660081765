import { appendToGroup, MINUTE, SECOND } from "#lib/util/index.ts";
import type { Override } from "../overrides/response-schema.ts";
import { restrictOverrides } from "../overrides/store.ts";
import { allocateCap, allocatePool } from "./allocate.ts";
import { INITIAL_QUOTA_SHARE, type QuotaAmounts, sumQuotaAmounts } from "./amounts.ts";
import { calculatePoolCapacity, type PoolEntry, resolveKnownLimits, selectTrustedEntries } from "./pool-capacity.ts";
import type { CapDemand, FlowDemand, LeaseRequest, LeaseResponse, PoolDemand, PoolGrant } from "./protocol.ts";
import {
  addProviderFeedback,
  createThrottleControl,
  type ThrottleControl,
  updateThrottleControl,
} from "./throttle-control.ts";
import type { Lease, LeasedPool, LeaseEntry, QuotaEnvironment } from "./types.ts";
import { recordUsage } from "./usage-history.ts";

export interface LeaseRenewal {
  keyId: number;
  governorId: string;
  /** The key's tenants, or `null` for an unscoped key. */
  tenants: readonly string[] | null;
  request: LeaseRequest;
}

/** The unexpired leases, and the allocator's own state. */
export interface Fleet {
  leases: Lease[];
  updatedAt: number;
  /** After a gap in renewals, the leases of running governors are missing until this time. */
  learningUntil: number;
  controls: Map<string, ThrottleControl>;
}

export const createEmptyFleet = (): Fleet => ({ leases: [], updatedAt: 0, learningUntil: 0, controls: new Map() });

/** A larger fleet renews every 2 s instead of every second. */
const LARGE_FLEET_SIZE = 200;
const OUTAGE_GAP_MS = 3 * SECOND;
const LEARNING_MS = 4 * SECOND;
const CONTROL_TTL_MS = 15 * MINUTE;
const WEIGHT_RANGE = { min: 1e-3, max: 1e6 };

const buildLeaseKey = ({ keyId, governorId }: Lease | LeaseRenewal) => `${keyId} ${governorId}`;
const buildCapKey = ({ scope, name, unit, pool }: CapDemand) => JSON.stringify([scope, name, unit, pool]);

/** A tenant-scoped key claims only for its own tenants, with at most the default priority and weight. */
function restrictFlow(flow: FlowDemand, tenants: LeaseRenewal["tenants"]): FlowDemand {
  const weight = Math.max(WEIGHT_RANGE.min, Math.min(flow.weight, tenants ? 1 : WEIGHT_RANGE.max));
  if (!tenants) return { ...flow, weight };
  const tenant = tenants.find((name) => name === flow.tenant) ?? tenants[0] ?? null;
  return { ...flow, tenant, weight, priority: Math.min(0, flow.priority) };
}

function restrictCap(cap: CapDemand, { tenants, keyId }: LeaseRenewal, overrides: Override[]): CapDemand {
  if (!tenants) return cap;
  const isOwnCap =
    cap.scope === "workload" ||
    (cap.scope === "tenant" ? tenants : overrides.map(({ id }) => id)).some((name) => name === cap.name);
  // Any other cap is private to the key, so it neither affects nor reveals another tenant's.
  return { ...cap, priority: Math.min(0, cap.priority), name: isOwnCap ? cap.name : `\n${keyId} ${cap.name}` };
}

function buildLeasedPool(demand: PoolDemand, renewal: LeaseRenewal, environment: QuotaEnvironment): LeasedPool {
  const { feedback: _feedback, held: _held, ...retained } = demand;
  const flows = demand.flows.map((flow) => restrictFlow(flow, renewal.tenants));
  return { ...retained, pool: environment.resolvePool(demand.pool), flows, allowance: {}, granted: {} };
}

/** Rewrites `overrides` in terms of the labels and pool names that the governor uses. */
function translateOverrides(
  overrides: Override[],
  { tenants, request }: LeaseRenewal,
  { resolvePool }: QuotaEnvironment,
  now: number,
): LeaseResponse["overrides"] {
  return overrides.map(({ id, filter, paused, rpm, tpm, max_share, expires_at }) => {
    const targets = new Set(filter.pool?.map(resolvePool));
    const synonyms = request.pools.map(({ pool }) => pool).filter((pool) => targets.has(resolvePool(pool)));
    const pool = filter.pool && [...new Set([...filter.pool, ...synonyms])];
    // Ingest assigns a call without a tenant to the key's only tenant.
    const tenant = filter.tenant && tenants?.length === 1 ? [...filter.tenant, null] : filter.tenant;
    const expires_in_ms = Date.parse(expires_at) - now;
    return { id, filter: { ...filter, tenant, pool }, paused, rpm, tpm, max_share, expires_in_ms };
  });
}

export function groupLeasesByQuota(leases: readonly Lease[], environment: QuotaEnvironment): Map<string, PoolEntry[]> {
  const pools = new Map<string, PoolEntry[]>();
  for (const lease of leases)
    for (const demand of lease.pools) appendToGroup(pools, environment.getQuotaKey(demand.pool), { lease, demand });
  return pools;
}

function grantPools(
  fleet: Fleet,
  requests: Map<LeasedPool, PoolDemand>,
  environment: QuotaEnvironment,
  now: number,
): Map<LeasedPool, PoolGrant> {
  const grants = new Map<LeasedPool, PoolGrant>();
  for (const [quotaKey, entries] of groupLeasesByQuota(fleet.leases, environment)) {
    const heldAllowances = new Map<LeasedPool, QuotaAmounts>();
    for (const { demand } of entries)
      if (requests.has(demand)) heldAllowances.set(demand, requests.get(demand)?.held ?? {});
    if (heldAllowances.size === 0) continue;

    const configuredLimits = environment.getConfiguredLimits(quotaKey);
    const trustedEntries = selectTrustedEntries(entries, configuredLimits);
    const knownLimits = resolveKnownLimits(trustedEntries, configuredLimits);
    const control = fleet.controls.getOrInsertComputed(quotaKey, () => createThrottleControl(now));
    for (const entry of entries) {
      const feedback = requests.get(entry.demand)?.feedback;
      if (!feedback) continue;
      if (!entry.lease.tenantScoped || trustedEntries === entries)
        addProviderFeedback(control, feedback, knownLimits, now);
      // Its 429s do not count, but an estimate must cover the calls of all governors.
      else if (control.discovery) recordUsage(control.discovery.history, feedback.accepted, feedback.elapsed_ms, now);
    }
    updateThrottleControl(control, sumQuotaAmounts(entries.map(({ demand }) => demand.usage)), now);

    const ungovernedUsage = environment.getUngovernedUsage(quotaKey);
    const { limits, capacity } = calculatePoolCapacity(entries, configuredLimits, ungovernedUsage, control);
    const paused_ms = Math.max(0, (control.discovery?.pausedUntil ?? 0) - now) || undefined;
    const allocations = allocatePool(entries, capacity, { heldAllowances, isLearning: now < fleet.learningUntil, now });
    for (const [demand, allocation] of allocations) {
      const counting = environment.getCountingOverrides(requests.get(demand)?.pool ?? demand.pool);
      grants.set(demand, { limits, ...allocation, paused_ms, counting });
    }
  }
  return grants;
}

function grantCaps(fleet: Fleet, now: number): Map<CapDemand, number> {
  const caps = new Map<string, LeaseEntry<CapDemand>[]>();
  for (const lease of fleet.leases)
    for (const demand of lease.caps) appendToGroup(caps, buildCapKey(demand), { lease, demand });
  const grants = new Map<CapDemand, number>();
  for (const entries of caps.values()) {
    if (!entries.some(({ lease }) => lease.renewedAt === now)) continue;
    const fractions = allocateCap(entries);
    for (const [index, { demand }] of entries.entries()) {
      const ceiling = now < fleet.learningUntil ? (demand.held ?? INITIAL_QUOTA_SHARE) : 1;
      grants.set(demand, Math.min(fractions[index] ?? 0, ceiling));
    }
  }
  return grants;
}

const holdsAllowance = ({ request }: LeaseRenewal) => request.pools.some(({ held }) => Object.keys(held).length > 0);

/** Applies `renewals`, which must be of distinct governors, to `fleet`. Returns the new lease and the response for each. */
export function renewLeases(
  fleet: Fleet,
  renewals: readonly LeaseRenewal[],
  overrides: Override[],
  environment: QuotaEnvironment,
  now: number,
): { lease: Lease; response: LeaseResponse }[] {
  if (now - fleet.updatedAt > OUTAGE_GAP_MS && renewals.some(holdsAllowance)) fleet.learningUntil = now + LEARNING_MS;
  fleet.updatedAt = now;
  for (const [pool, { updatedAt }] of fleet.controls) if (now - updatedAt > CONTROL_TTL_MS) fleet.controls.delete(pool);

  const leases = new Map(
    fleet.leases.filter(({ expiresAt }) => expiresAt > now).map((lease) => [buildLeaseKey(lease), lease]),
  );
  const renewInMs = leases.size > LARGE_FLEET_SIZE ? 2 * SECOND : SECOND;
  const requests = new Map<LeasedPool, PoolDemand>();
  const renewed = renewals.map((renewal) => {
    const { keyId, governorId, tenants, request } = renewal;
    const ownOverrides = restrictOverrides(overrides, tenants);
    const lease: Lease = {
      keyId,
      governorId,
      name: request.name,
      tenantScoped: tenants !== null,
      renewedAt: now,
      expiresAt: now + 3 * renewInMs + 2 * SECOND,
      pools: request.pools.map((demand) => {
        const pool = buildLeasedPool(demand, renewal, environment);
        requests.set(pool, demand);
        return pool;
      }),
      caps: request.caps.map((cap) =>
        restrictCap({ ...cap, pool: cap.pool && environment.resolvePool(cap.pool) }, renewal, ownOverrides),
      ),
    };
    leases.set(buildLeaseKey(lease), lease);
    return { lease, overrides: translateOverrides(ownOverrides, renewal, environment, now) };
  });
  // A stable order keeps the rounding of concurrency allowances the same from one renewal to the next.
  fleet.leases = [...leases].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, lease]) => lease);

  const poolGrants = grantPools(fleet, requests, environment, now);
  const capGrants = grantCaps(fleet, now);
  return renewed.map(({ lease, overrides }) => ({
    lease,
    response: {
      renew_in_ms: renewInMs,
      pools: lease.pools.map((pool) => poolGrants.get(pool) ?? { limits: {}, allowance: {}, tenant_fractions: [] }),
      caps: lease.caps.map((cap) => capGrants.get(cap) ?? 0),
      overrides,
    },
  }));
}
