export { recordSimulation, type SimulatedAttemptRecord, type SimulatedRecord } from "./application/records.ts";
export { type AttemptFailure, calculateRetryDelay, RETRY_POLICIES, type RetryRule } from "./application/retry.ts";
export { startSimulation } from "./application/start-simulation.ts";
export { createPoissonArrivals, type TrafficSpec } from "./application/traffic.ts";
export type { AppSpec, RequestArrival, SimulatedAttempt } from "./application/types.ts";
export { createDemoSimulation, DEMO_HISTORY_MS } from "./demo/simulation.ts";
export { calculateFinalCost, calculateUpfrontCost, type QuotaCost } from "./engine/cost.ts";
export { createLimiters } from "./engine/pool.ts";
export { FAULT_KINDS, type FaultKind, type InjectedFault, type PoolSpec } from "./engine/types.ts";
export { type RunningSimulator, type SimulatorOptions, startSimulator } from "./http/server.ts";
export { SeededRandom } from "./random.ts";
export {
  createMultiDayScenario,
  createScenario,
  type Scenario,
  type ScenarioIncident,
} from "./scenarios/create-scenario.ts";
export { SCENARIO_NAMES } from "./scenarios/library.ts";
