import { IngestBatch } from "#ingest/batch.ts";
import { createKey } from "#lib/auth/index.ts";
import { getPoolName } from "#lib/providers/index.ts";
import { createAnnotation, mergeTenantAttributes } from "#lib/query/index.ts";
import {
  createDemoSimulation,
  DEMO_HISTORY_MS,
  DEMO_TENANTS,
  NIGHTLY_HISTORY_DAYS,
  recordSimulation,
  type SimulatedRecord,
} from "#lib/simulator/index.ts";
import { buildRollups } from "#lib/storage/index.ts";
import { HOUR, MINUTE, SECOND, type TimeRange } from "#lib/util/index.ts";
import { getBaseUrl } from "../config.ts";
import type { Job } from "../run-jobs.ts";
import type { Services } from "../services.ts";
import { saveDemoDashboard } from "./dashboard.ts";
import { saveDemoObjectives } from "./objectives.ts";

type AdvanceSimulation = (until: number) => SimulatedRecord[];

/** Enough evaluation cycles for each built-in rule to fire and to resolve. */
const EVALUATION_MINUTES_AFTER_START = [3, 6, 9, 15];
const EVALUATION_MINUTES_AFTER_END = [6, 12, 22, 33, 44, 65, 100, 170];

const BUDGETS = [
  { name: "All projects", monthly_usd: 20_000, filter: {} },
  { name: "Agents", monthly_usd: 4000, filter: { project: ["agents"] } },
];

async function saveDemoSettings(
  { settings, retention, db }: Services,
  { pools }: ReturnType<typeof createDemoSimulation>,
  now: number,
) {
  for (const pool of Object.values(pools))
    await settings.saveSetting("limits", { pool: getPoolName(pool), ...pool.limits }, now);
  for (const budget of BUDGETS) await settings.saveSetting("budgets", { ...budget, timezone: "UTC" }, now);
  await retention.update({ ...retention.current(), raw_days: NIGHTLY_HISTORY_DAYS + 2 });
  const tenants = DEMO_TENANTS.map((tenant, rank) => ({
    tenant,
    attributes: { tier: rank < 6 ? "gold" : rank < 18 ? "silver" : "free", industry: tenant.replace(/.*-/, "") },
  }));
  await mergeTenantAttributes(db.sql, tenants, now);
}

/** Writes the history as a backfill, so that its age is not measured as ingest lag. */
async function loadHistory(
  { ingest }: Services,
  keyId: number,
  advanceSimulation: AdvanceSimulation,
  now: number,
  signal: AbortSignal,
) {
  const delivery = { keyId, tenants: null, format: "native", now } as const;
  const batch = new IngestBatch({
    context: await ingest.createReadContext(delivery),
    digest: () => "demo",
    write: (records) => ingest.writeRecords(records, delivery, { id: keyId, backfill: true }),
    retryOnOverload: true,
  });
  for (let until = now - DEMO_HISTORY_MS; until <= now && !signal.aborted; until += HOUR)
    await batch.addRecords(advanceSimulation(until));
  await batch.finish();
}

/** Evaluates the rules during `incidents`, so that alerts have a history and the current incident is firing. */
async function replayAlerts({ alerting }: Services, incidents: TimeRange[], now: number, signal: AbortSignal) {
  for (const { from, to } of incidents) {
    const evaluationTimes = [
      ...EVALUATION_MINUTES_AFTER_START.map((minutes) => from + minutes * MINUTE),
      ...EVALUATION_MINUTES_AFTER_END.map((minutes) => to + minutes * MINUTE),
    ];
    for (const time of evaluationTimes) if (time < now && !signal.aborted) await alerting.evaluateRules(time);
  }
}

/** Loads the week up to `now`, and returns the job that sends live traffic. */
export async function prepareDemo(services: Services, now: number, signal: AbortSignal): Promise<Job> {
  const simulationConfig = createDemoSimulation(now);
  const advanceSimulation = recordSimulation(simulationConfig);
  const { id, key } = await createKey(services.db, { name: "Simulated traffic", scopes: ["ingest"] });
  await saveDemoSettings(services, simulationConfig, now - DEMO_HISTORY_MS);
  await saveDemoObjectives(services, getPoolName(simulationConfig.pools.sweden), now - DEMO_HISTORY_MS);
  await saveDemoDashboard(services);
  const deploy = { text: "Deployed bulk import", ts: now - 18 * MINUTE, filter: { project: ["documents"] } };
  await createAnnotation(services.db, deploy, { name: "CI", tenants: null }, now);
  await loadHistory(services, id, advanceSimulation, now, signal);
  await buildRollups(services.store, Number.POSITIVE_INFINITY, signal);
  await replayAlerts(services, simulationConfig.recentIncidents, now, signal);

  return {
    name: "demo traffic",
    intervalMs: SECOND,
    async run({ config }, until) {
      const records = advanceSimulation(until);
      if (records.length === 0) return;
      const response = await fetch(`${getBaseUrl(config)}/api/v1/ingest`, {
        method: "POST",
        headers: { authorization: `Bearer ${key}` },
        body: JSON.stringify(records),
      });
      const responseText = await response.text();
      if (!response.ok) throw new Error(`Ingest returned HTTP ${response.status}: ${responseText}`);
    },
  };
}
