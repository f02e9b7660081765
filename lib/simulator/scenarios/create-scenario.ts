import type { Cause } from "#lib/model/index.ts";
import { getPoolName } from "#lib/providers/index.ts";
import { MINUTE, type TimeRange } from "#lib/util/index.ts";
import type { SimulationConfig } from "../application/types.ts";
import type { PoolSpec } from "../engine/types.ts";
import { SeededRandom } from "../random.ts";
import { SCENARIO_DEFINITIONS, SCENARIO_NAMES, type ScenarioDefinition, type ScenarioName } from "./library.ts";
import { ScenarioBuilder, SIMULATED_PROVIDERS } from "./scenario-builder.ts";

export { SCENARIO_NAMES, type ScenarioName };

/** The ground truth of an incident. Its effects can outlast `to` while queues drain. */
export interface ScenarioIncident extends TimeRange {
  name: ScenarioName;
  pool: string;
  cause: Cause | null;
  harmful: boolean;
  tenant: string | null;
}

export interface Scenario extends SimulationConfig, TimeRange {
  pools: PoolSpec[];
  incidents: ScenarioIncident[];
}

const getScenarioProviders = (name: ScenarioName) =>
  (SCENARIO_DEFINITIONS[name] as ScenarioDefinition).providers ?? SIMULATED_PROVIDERS;

function injectIncident(name: ScenarioName, builder: ScenarioBuilder, from: number): ScenarioIncident {
  const { cause, harmful, apply }: ScenarioDefinition = SCENARIO_DEFINITIONS[name];
  const range = { from, to: from + builder.random.nextInteger(8, 14) * MINUTE };
  return { name, pool: getPoolName(builder.pool), ...range, cause, harmful, tenant: apply(builder, range) ?? null };
}

/** Returns 35 minutes of one pool's traffic from `from`, with one incident that starts after 15 to 17 minutes. */
export function createScenario(name: ScenarioName, seed: number, from: number, account?: string): Scenario {
  const random = new SeededRandom(seed);
  const range = { from, to: from + 35 * MINUTE };
  const builder = new ScenarioBuilder(
    random.pickElement(getScenarioProviders(name)),
    60 * random.nextInteger(2, 5),
    range,
    random,
  );
  builder.pool.account = account;
  const incident = injectIncident(name, builder, from + random.nextInteger(15 * MINUTE, 17 * MINUTE));
  return { seed, apps: builder.apps, ...range, pools: [builder.pool], incidents: [incident] };
}
