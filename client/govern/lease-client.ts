import { randomUUID } from "node:crypto";
import { INITIAL_QUOTA_SHARE, type LeaseResponse, type ProviderFeedback } from "#lib/quota/pure.ts";
import { MINUTE, SECOND } from "#lib/util/pure.ts";
import type { LeaseState } from "../api/types.ts";
import { parseObject } from "../call/json.ts";
import { describeFailure } from "../call/wire.ts";
import { type LoadlineConnection, suggestFix } from "../ship/connection.ts";
import type { CapRegistry } from "./caps.ts";
import { type PreparedLease, prepareLease, serializeLease } from "./lease-request.ts";
import type { Limiter } from "./limiter.ts";
import type { GovernedPool } from "./pool.ts";
import { GOVERNOR_NAME, type PoolRegistry } from "./pool-registry.ts";

export type LeaseConnection = Pick<LoadlineConnection, "origin" | "sendRequest" | "emitWarning">;

const REQUEST_TIMEOUT_MS = 2500;
const RELEASE_TIMEOUT_MS = SECOND;
const STANDALONE_RETRY_MS = 4 * SECOND;
/** An early renewal follows the previous one by at least this fraction of the interval. */
const EARLY_RENEWAL_FRACTION = 0.1;
/** After this long without Loadline, a governor with a small share probes for more, as a new one does. */
const STALE_GRANT_MS = 2 * MINUTE;
const PROBE_DOUBLING_MS = 30 * SECOND;
/** While headers show more than this fraction of the limit remaining, the probe doubles every 2 s instead. */
const AMPLE_REMAINING = 0.9;
const FAST_PROBE_DOUBLING_MS = 2 * SECOND;

function parseLeaseResponse(body: string): LeaseResponse | undefined {
  const response = parseObject(body);
  const isValid =
    typeof response?.renew_in_ms === "number" &&
    [response.pools, response.caps, response.overrides].every(Array.isArray);
  return isValid ? (response as LeaseResponse) : undefined;
}

/** The timer keeps the process alive, which the connection's sockets do not. */
async function waitWithTimeout(promise: Promise<unknown> | undefined, timeoutMs: number): Promise<void> {
  const timeout = Promise.withResolvers<void>();
  const timer = setTimeout(timeout.resolve, timeoutMs);
  await Promise.race([promise, timeout.promise]);
  clearTimeout(timer);
}

/** The factor by which a probing governor changes its share after `elapsedMs`. */
function calculateProbeGrowth(limiter: Limiter, feedback: ProviderFeedback | undefined, elapsedMs: number): number {
  if (Object.values(feedback?.throttled ?? {}).some((count) => count > 0) || feedback?.low_remaining) return 0.5;
  const isAmple = (limiter.remainingFraction ?? 0) > AMPLE_REMAINING;
  return 2 ** (elapsedMs / (isAmple ? FAST_PROBE_DOUBLING_MS : PROBE_DOUBLING_MS));
}

/** Renews the governor's lease in the background and applies each grant. No call waits for it. */
export class LeaseClient {
  state: LeaseState = "connecting";
  private readonly path = `/api/v1/leases/${randomUUID()}`;
  private intervalMs = SECOND;
  private sentAt = Number.NEGATIVE_INFINITY;
  private grantedAt: number | undefined;
  private timer: NodeJS.Timeout | undefined;
  private renewal: Promise<void> | undefined;
  private isEarlyRenewalDue = false;
  private isClosed = false;
  /** The pools for which the previous request reported a backlog. */
  private backloggedPools = new Set<GovernedPool>();
  private readonly connection: LeaseConnection;
  private readonly pools: PoolRegistry;
  private readonly caps: CapRegistry;

  constructor(connection: LeaseConnection, pools: PoolRegistry, caps: CapRegistry) {
    this.connection = connection;
    this.pools = pools;
    this.caps = caps;
    this.setInitialShare(INITIAL_QUOTA_SHARE);
    caps.onCapCreated = () => this.renewEarly();
    pools.onDemandChange = (pool) => {
      if (!this.backloggedPools.has(pool) || pool.limiter.needsRenewal) this.renewEarly();
    };
    void this.startRenewal();
  }

  /** Resolves when the first renewal has succeeded or failed. */
  async waitForFirstRenewal(): Promise<void> {
    if (this.state === "connecting") await waitWithTimeout(this.renewal, REQUEST_TIMEOUT_MS);
  }

  /** Releases the lease, so that other governors get its share at once. Calls still in progress keep the last share. */
  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    clearTimeout(this.timer);
    if (this.state !== "shared") return;
    const release = (this.renewal ?? Promise.resolve())
      .then(() => this.connection.sendRequest("DELETE", this.path, "", RELEASE_TIMEOUT_MS))
      .catch(() => {});
    await waitWithTimeout(release, RELEASE_TIMEOUT_MS);
  }

  private renewEarly(): void {
    if (this.isEarlyRenewalDue || this.state === "unreachable" || this.state === "standalone") return;
    this.isEarlyRenewalDue = true;
    if (!this.renewal) this.scheduleRenewal();
  }

  private scheduleRenewal(): void {
    clearTimeout(this.timer);
    if (this.isClosed) return;
    const regularMs = this.state === "standalone" ? STANDALONE_RETRY_MS : this.intervalMs;
    // Jitter spreads the renewals of governors that started together.
    const fraction = this.isEarlyRenewalDue ? EARLY_RENEWAL_FRACTION : 0.9 + Math.random() / 10;
    const delayMs = Math.max(0, this.sentAt + regularMs * fraction - performance.now());
    this.timer = setTimeout(() => void this.startRenewal(), delayMs).unref();
  }

  private startRenewal(): Promise<void> {
    this.renewal = this.renewLease().then(() => {
      this.renewal = undefined;
      this.scheduleRenewal();
    });
    return this.renewal;
  }

  private async renewLease(): Promise<void> {
    const now = performance.now();
    const elapsedMs = Math.min(now - this.sentAt, STANDALONE_RETRY_MS);
    const { origin } = this.connection;
    this.sentAt = now;
    const lease = prepareLease(GOVERNOR_NAME, this.pools.all.values(), this.caps.all.values(), now);
    this.isEarlyRenewalDue = false;
    this.backloggedPools = new Set(lease.pools.filter(({ queue }) => queue.depth > 0));
    try {
      const { status, body } = await this.connection.sendRequest(
        "PUT",
        this.path,
        serializeLease(lease.request),
        REQUEST_TIMEOUT_MS,
      );
      const response = parseLeaseResponse(body);
      if (response) return this.applyGrants(lease, response);
      const problem = `${origin} answered a lease request with ${status}${suggestFix(status)}`;
      const isTransient = status >= 500 || status === 408 || status === 429;
      if (isTransient || this.grantedAt !== undefined) this.handleOutage(problem, lease, elapsedMs);
      else this.becomeStandalone(problem);
    } catch (error) {
      this.handleOutage(`cannot reach ${origin} for a lease (${describeFailure(error)})`, lease, elapsedMs);
    }
  }

  private applyGrants({ request, pools, caps }: PreparedLease, response: LeaseResponse): void {
    const now = performance.now();
    this.state = "shared";
    this.grantedAt = now;
    this.intervalMs = Math.max(SECOND, response.renew_in_ms);
    this.setInitialShare(INITIAL_QUOTA_SHARE);
    this.caps.setOverrides(response.overrides, now);
    for (const [index, cap] of caps.entries())
      Object.assign(cap, { fraction: response.caps[index] ?? 0, isGranted: true });
    for (const [index, demand] of request.pools.entries()) {
      const grant = response.pools[index];
      if (grant) pools[index]?.applyGrant(grant, demand, now);
    }
    for (const pool of this.pools.all.values()) pool.enforceCaps(now);
  }

  /** Keeps each grant. A pool or cap without one probes upwards from its initial share while it has demand. */
  private handleOutage(problem: string, { request, pools, caps }: PreparedLease, elapsedMs: number): void {
    if (this.state === "standalone") return;
    this.state = "unreachable";
    this.connection.emitWarning("lease", `${problem}; the governor keeps its last share of each quota`);
    const isGrantStale = performance.now() - (this.grantedAt ?? Number.NEGATIVE_INFINITY) > STALE_GRANT_MS;
    for (const [index, { limiter, queue }] of pools.entries()) {
      limiter.applyOutageAllowance(performance.now());
      if (limiter.hasAllowance && !isGrantStale) continue;
      const growth = calculateProbeGrowth(limiter, request.pools[index]?.feedback, elapsedMs);
      if (growth < 1 || queue.depth > 0)
        limiter.setProbeShare(Math.max(INITIAL_QUOTA_SHARE, limiter.probeShare * growth));
    }
    for (const [index, cap] of caps.entries()) {
      if ((cap.isGranted && !isGrantStale) || (request.caps[index]?.demand ?? 0) <= cap.fraction) continue;
      cap.fraction = Math.min(1, Math.max(INITIAL_QUOTA_SHARE, cap.fraction) * 2 ** (elapsedMs / PROBE_DOUBLING_MS));
    }
  }

  private becomeStandalone(problem: string): void {
    this.state = "standalone";
    this.connection.emitWarning("lease", `${problem}; the governor assumes that each quota is its own`);
    this.setInitialShare(1);
    for (const cap of this.caps.all.values()) cap.fraction = 1;
    for (const pool of this.pools.all.values()) {
      pool.limiter.setProbeShare(1);
      pool.enforceCaps(performance.now());
    }
  }

  private setInitialShare(share: number): void {
    this.pools.initialShare = share;
    this.caps.initialFraction = share;
  }
}
