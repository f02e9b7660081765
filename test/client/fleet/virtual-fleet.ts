import { vi } from "vitest";
import { Governor } from "#client/govern/governor.ts";
import type { LeaseConnection } from "#client/govern/lease-client.ts";
import { parsePolicy } from "#client/govern/policy-schema.ts";
import type { Context, Policy } from "#client/index.ts";
import type { AttemptRecord } from "#client/ship/records.ts";
import type { CountingOverride } from "#lib/providers/counting.ts";
import { resolveQuotaKey } from "#lib/providers/names.ts";
import type { QuotaAmounts } from "#lib/quota/leases/amounts.ts";
import { createEmptyFleet, renewLeases } from "#lib/quota/leases/fleet.ts";
import { leaseRequestSchema } from "#lib/quota/leases/protocol.ts";
import type { Override } from "#lib/quota/overrides/response-schema.ts";
import { SeededRandom } from "#lib/simulator/random.ts";
import { formatIsoTime, SECOND } from "#lib/util/time.ts";
import { createInProcessProvider, type InProcessProviderOptions, offerLoad } from "./in-process-provider.ts";

const LEASE_LATENCY_MS = 20;

export interface VirtualFleetOptions extends InProcessProviderOptions {
  policy?: Policy;
  /** The limits in Loadline's settings. */
  configuredLimits?: QuotaAmounts;
  ungovernedUsage?: QuotaAmounts;
  countingOverrides?: CountingOverride[];
}

/** Real governors and the real allocator on fake timers, with an in-memory lease table and a simulated provider. */
export function startVirtualFleet(options: VirtualFleetOptions) {
  vi.useFakeTimers({
    now: Date.UTC(2027, 0, 1),
    toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date", "performance"],
  });
  const random = new SeededRandom(options.seed ?? 1);
  vi.spyOn(Math, "random").mockImplementation(() => random.next());
  const startedAt = Date.now();
  const provider = createInProcessProvider(options);
  const fleet = createEmptyFleet();
  const loadline = { isUp: true, overrides: [] as Override[] };
  const records: AttemptRecord[] = [];
  const environment = {
    resolvePool: (pool: string) => pool,
    getQuotaKey: (pool: string) => resolveQuotaKey(pool, new Set()),
    getConfiguredLimits: () => options.configuredLimits ?? {},
    getUngovernedUsage: () => options.ungovernedUsage ?? {},
    getCountingOverrides: () => options.countingOverrides ?? [],
  };
  let governorCount = 0;

  function addGovernor({ policy = options.policy ?? {}, tenants = null as string[] | null } = {}) {
    const governorId = String(governorCount++);
    const stopFunctions: (() => void)[] = [];
    let isKilled = false;
    const connection: LeaseConnection = {
      origin: "loadline",
      emitWarning() {},
      async sendRequest(_method, _path, body) {
        await new Promise((resolve) => setTimeout(resolve, LEASE_LATENCY_MS));
        if (isKilled || !loadline.isUp) throw new Error("ECONNREFUSED");
        const renewal = {
          keyId: tenants ? 2 : 1,
          governorId,
          tenants,
          request: leaseRequestSchema.parse(JSON.parse(body)),
        };
        const overrides = loadline.overrides.filter(({ expires_at }) => Date.parse(expires_at) > Date.now());
        const [result] = renewLeases(fleet, [renewal], overrides, environment, Date.now());
        return { status: 200, body: JSON.stringify(result.response) };
      },
    };
    const governor = new Governor(
      parsePolicy(policy),
      (record) => "type" in record || isKilled || records.push(record),
      connection,
    );
    return {
      governor,
      /** Sends Poisson arrivals until the returned function is called. */
      offerLoad(perMinute: number, context: Context = {}) {
        const stop = offerLoad(() => provider.sendCall(governor, context), perMinute, random);
        stopFunctions.push(stop);
        return stop;
      },
      sendCall: (context: Context = {}) => provider.sendCall(governor, context),
      /** Stops the governor without releasing its lease. */
      kill() {
        isKilled = true;
        for (const stop of stopFunctions) stop();
        governor.shutDown();
      },
    };
  }

  const selectRecords = (fromSecond: number, toSecond: number, labels: Partial<AttemptRecord> = {}) =>
    records.filter(
      (record) =>
        record.ts >= startedAt + fromSecond * SECOND &&
        record.ts < startedAt + toSecond * SECOND &&
        Object.entries(labels).every(([name, value]) => record[name as keyof AttemptRecord] === value),
    );

  return {
    loadline,
    provider,
    addGovernor,
    selectRecords,
    runUntil: (second: number) => vi.advanceTimersByTimeAsync(startedAt + second * SECOND - Date.now()),
    /** Successful calls a minute. */
    measureRate: (fromSecond: number, toSecond: number, labels: Partial<AttemptRecord> = {}) =>
      (selectRecords(fromSecond, toSecond, { ...labels, status: 200 }).length * 60) / (toSecond - fromSecond),
    addOverride(effect: Partial<Override> & Pick<Override, "filter">, seconds: number) {
      const times = { created_at: formatIsoTime(Date.now()), expires_at: formatIsoTime(Date.now() + seconds * SECOND) };
      const defaults = { paused: false, rpm: null, tpm: null, max_share: null, reason: "", created_by: "" };
      loadline.overrides.push({ id: `override-${loadline.overrides.length}`, ...defaults, ...times, ...effect });
    },
  };
}

export function stopVirtualFleet(): void {
  vi.clearAllTimers();
  vi.useRealTimers();
  vi.restoreAllMocks();
}
