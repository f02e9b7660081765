import { SimulatedPool } from "../engine/pool.ts";
import type { PoolSpec } from "../engine/types.ts";
import { SeededRandom } from "../random.ts";
import { SimulatedApplication, type SimulationContext } from "./application.ts";
import { EventScheduler } from "./event-scheduler.ts";
import type { SimulationConfig, SimulationObserver } from "./types.ts";

/** Starts a simulation on a virtual clock, which the caller advances. */
export function startSimulation(
  config: SimulationConfig,
  observer: SimulationObserver,
): Pick<EventScheduler, "runUntil" | "nextDue"> {
  const random = new SeededRandom(config.seed);
  const pools = new Map<PoolSpec, SimulatedPool>();
  let lastId = 0;
  const context: SimulationContext = {
    scheduler: new EventScheduler(),
    observer,
    allocateId: () => ++lastId,
    getPool(spec) {
      const pool = pools.get(spec) ?? new SimulatedPool(spec, random.fork());
      pools.set(spec, pool);
      return pool;
    },
  };
  for (const app of config.apps) new SimulatedApplication(app, context, random.fork());
  return context.scheduler;
}
