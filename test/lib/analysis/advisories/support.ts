import { expect } from "vitest";
import type { Advisory, PoolReport } from "#lib/analysis/advisories/types.ts";
import { getPoolName } from "#lib/providers/index.ts";
import {
  type AppSpec,
  createPoissonArrivals,
  type PoolSpec,
  RETRY_POLICIES,
  recordSimulation,
  type TrafficSpec,
} from "#lib/simulator/index.ts";
import { DAY, floorTo, formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import type { TestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";

/** 10:00 UTC, two days ago: far from the midnight of every provider. */
export const START = floorTo(Date.now(), DAY) - 2 * DAY + 10 * HOUR;
export const getMinuteStart = (count: number) => START + count * MINUTE;

const MODELS: Record<string, string> = { openai: "gpt-4o", azure: "gpt-4.1", anthropic: "claude-sonnet-4-5" };
let sequence = 0;

/** A pool that no other test uses. */
export const createPool = (
  provider: string,
  limits: PoolSpec["limits"],
  overrides: Partial<PoolSpec> = {},
): PoolSpec => ({
  provider,
  model: MODELS[provider] ?? "some-model",
  account: `account-${++sequence}`,
  limits,
  ...overrides,
});

/** By default, 20 modest calls a minute for 20 minutes. */
export function createApp(
  pool: PoolSpec,
  traffic: Partial<TrafficSpec> = {},
  overrides: Partial<AppSpec> = {},
): AppSpec {
  const defaults = {
    from: START,
    to: getMinuteStart(20),
    per_minute: 20,
    input_tokens: 1000,
    output_tokens: 150,
    max_tokens: 500,
  };
  return {
    pool,
    retry: RETRY_POLICIES.none,
    arrivals: createPoissonArrivals({ ...defaults, ...traffic }, ++sequence),
    ...overrides,
  };
}

export async function simulateAndIngest(server: TestServer, ...apps: AppSpec[]) {
  const records = recordSimulation({ seed: ++sequence, apps })();
  await sendRecords(server, records);
  return records.filter((record) => record.type === undefined);
}

export async function getPoolReport(
  server: TestServer,
  pool: PoolSpec,
  to = getMinuteStart(20),
  from = START,
): Promise<PoolReport> {
  const query = new URLSearchParams({ pool: getPoolName(pool), from: formatIsoTime(from), to: formatIsoTime(to) });
  const { body } = await server.get(`/api/v1/advisories?${query}`);
  expect(body.error).toBeUndefined();
  return body;
}

export async function findAdvisory(server: TestServer, pool: PoolSpec, type: Advisory["type"], to?: number) {
  return (await getPoolReport(server, pool, to)).advisories.find((advisory) => advisory.type === type);
}
