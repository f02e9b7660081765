import { DAY, HOUR, MINUTE, SECOND, type TimeRange } from "#lib/util/index.ts";
import { RETRY_POLICIES } from "../application/retry.ts";
import { createDiurnalShape, createPoissonArrivals, mergeArrivals, type TrafficSpec } from "../application/traffic.ts";
import type { AppSpec, SimulationConfig } from "../application/types.ts";
import type { PoolSpec } from "../engine/types.ts";
import { createNightlyApps } from "./nightly-jobs.ts";
import { createDemoPools } from "./pools.ts";

export const DEMO_HISTORY_MS = 7 * DAY;
const DEMO_FUTURE_MS = 365 * DAY;
/** Period of the incident that is ongoing at start-up, so that a long-running demo has more. */
const RECURRENCE_MS = 3 * HOUR;

/** Reduces night traffic to nearly zero, which also shortens the initial load. */
const DIURNAL_EXPONENT = 2;

export const DEMO_TENANTS = [
  "amber",
  "birch",
  "cobalt",
  "delta",
  "ember",
  "fjord",
  "garnet",
  "harbor",
  "indigo",
  "juniper",
].flatMap((_, nameIndex, names) =>
  ["labs", "health", "freight", "legal"].map(
    (industry, industryIndex) => `${names[(nameIndex + 3 * industryIndex) % names.length]}-${industry}`,
  ),
);

/** Each product has its own largest customers. */
const rotateTenants = (first: number) => [...DEMO_TENANTS.slice(first), ...DEMO_TENANTS.slice(0, first)];

type Workload = Omit<TrafficSpec, "from" | "to">;

const createLabels = (project: string, workload: string, route: string) => ({ project, workload, route });

const WORKLOADS = {
  chat: {
    labels: createLabels("helpdesk", "support-chat", "/chat"),
    tenants: rotateTenants(0),
    per_minute: 9,
    input_tokens: 7000,
    output_tokens: 320,
    max_tokens: 1000,
    cached: 0.4,
  },
  triage: {
    labels: createLabels("helpdesk", "ticket-triage", "/tickets/classify"),
    tenants: rotateTenants(0),
    per_minute: 8,
    input_tokens: 900,
    output_tokens: 25,
    max_tokens: 100,
  },
  // `max_tokens` is about ten times the mean output, and Azure charges all of it against the limit.
  extraction: {
    labels: createLabels("documents", "extraction", "/documents/extract"),
    tenants: rotateTenants(2),
    per_minute: 5,
    input_tokens: 6000,
    output_tokens: 700,
    max_tokens: 8000,
  },
  agent: {
    labels: createLabels("agents", "coding-agent", "/agent/run"),
    tenants: rotateTenants(1).slice(0, 14),
    per_minute: 1.5,
    steps: 6,
    acceptance: 0.86,
    input_tokens: 48_000,
    output_tokens: 900,
    max_tokens: 8192,
    cached: 0.75,
  },
  summaries: {
    labels: createLabels("helpdesk", "summaries", "/threads/summarise"),
    tenants: rotateTenants(5),
    per_minute: 2,
    input_tokens: 5000,
    output_tokens: 260,
    max_tokens: 600,
    ms_per_token: 8,
  },
} satisfies Record<string, Workload>;

/** Returns a fictional company's traffic: one week before `now`, and one year after. */
export function createDemoSimulation(
  now: number,
): SimulationConfig & { pools: ReturnType<typeof createDemoPools>; recentIncidents: TimeRange[] } {
  const pools = createDemoPools();
  const { sdk, patient, eager } = RETRY_POLICIES;
  const hour = new Date(now).getUTCHours();
  const simulatedRange = { from: now - DEMO_HISTORY_MS, to: now + DEMO_FUTURE_MS };
  let seed = 0;

  const createPastRange = (hours: number, minutes: number) => ({
    from: now - hours * HOUR,
    to: now - hours * HOUR + minutes * MINUTE,
  });
  const overload = createPastRange(21, 35);
  const reindexing = createPastRange(4.5, 24);
  const createArrivals = (traffic: TrafficSpec) => createPoissonArrivals(traffic, ++seed);
  const createBaselineArrivals = (workload: Workload, peakOffsetHours = 0) => {
    const diurnalShape = createDiurnalShape(hour + peakOffsetHours);
    return createArrivals({ ...workload, ...simulatedRange, shape: (time) => diurnalShape(time) ** DIURNAL_EXPONENT });
  };
  const createApp = (pool: PoolSpec, traffic: TrafficSpec, retry = sdk): AppSpec => ({
    pool,
    retry,
    arrivals: createArrivals(traffic),
  });

  pools.agent.faults.push({ ...overload, fault: "capacity", rate: 0.6 });
  pools.flash.faults.push({ ...createPastRange(23, 18), fault: "capacity", rate: 0.45 });
  pools.haiku.faults.push({ ...createPastRange(97, 70), fault: "billing", rate: 1 });
  pools.mini.faults.push({ ...createPastRange(143, 50), fault: "daily", rate: 1 });
  pools.east.ceilings.push({ ...createPastRange(73, 50), kind: "reported", tpm: 36_000 });
  pools.agent.ceilings.push({ ...createPastRange(119, 20), kind: "ramp", tpm: 170_000 });

  const importStart = now - 16 * MINUTE;
  const bulkImport = createArrivals({
    ...WORKLOADS.extraction,
    labels: createLabels("documents", "bulk-import", "/documents/import"),
    tenants: ["harbor-legal"],
    from: importStart,
    to: simulatedRange.to,
    per_minute: 17,
    input_tokens: 11_000,
    shape: (time) => Number((time - importStart) % RECURRENCE_MS < 50 * MINUTE),
  });
  const digest = {
    ...WORKLOADS.triage,
    labels: createLabels("helpdesk", "digest", "/tickets/digest"),
    per_minute: 450,
  };
  const reindex = { labels: createLabels("helpdesk", "reindex", "/jobs/reindex"), tenants: ["indigo-freight"] };

  const apps: AppSpec[] = [
    { pool: pools.chat, fallback: pools.sweden, retry: sdk, arrivals: createBaselineArrivals(WORKLOADS.chat) },
    { pool: pools.mini, retry: sdk, arrivals: createBaselineArrivals(WORKLOADS.triage, 1) },
    {
      pool: pools.east,
      retry: sdk,
      arrivals: mergeArrivals([createBaselineArrivals(WORKLOADS.extraction), bulkImport]),
      queue: { name: "documents", workers: 14, stalls: [createPastRange(49.5, 22)] },
    },
    {
      pool: pools.sweden,
      retry: sdk,
      arrivals: createBaselineArrivals({ ...WORKLOADS.extraction, tenants: rotateTenants(9), per_minute: 1.5 }, -5),
    },
    {
      pool: pools.agent,
      fallback: pools.sweden,
      retry: { ...patient, max_attempts: 3 },
      arrivals: createBaselineArrivals(WORKLOADS.agent, 2),
      queue: { name: "agent-runs", workers: 8 },
    },
    { pool: pools.haiku, retry: sdk, arrivals: createBaselineArrivals(WORKLOADS.summaries) },
    {
      pool: pools.flash,
      retry: sdk,
      arrivals: createBaselineArrivals({ ...WORKLOADS.summaries, input_tokens: 14_000, per_minute: 2.5 }, -2),
    },

    createApp(pools.chat, { ...WORKLOADS.chat, ...reindex, ...reindexing, per_minute: 34 }),
    createApp(
      pools.mini,
      { ...WORKLOADS.triage, ...reindex, ...createPastRange(47, 14), per_minute: 70 },
      { ...eager, max_attempts: 2, sdk_attempts: 3 },
    ),
    createApp(pools.agent, {
      ...WORKLOADS.agent,
      ...createPastRange(119, 20),
      tenants: ["ember-labs"],
      per_minute: 4.5,
      steps: 8,
    }),
    createApp(pools.chat, {
      ...WORKLOADS.chat,
      ...createPastRange(22, 9),
      tenants: ["garnet-legal"],
      per_minute: 1.2,
      input_tokens: 230_000,
      spread: 0.04,
    }),
    ...[0.7, 11, 24.7, 48.7, 72.7, 96.7, 120.7].map((hours) =>
      createApp(
        pools.mini,
        { ...digest, ...createPastRange(hours, (4 * SECOND) / MINUTE) },
        { ...patient, max_attempts: 12 },
      ),
    ),
    ...createNightlyApps(now, DEMO_TENANTS),
  ];
  return { seed: 1, apps, pools, recentIncidents: [overload, reindexing, { from: importStart, to: now }] };
}
