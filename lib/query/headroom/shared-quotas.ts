import { CHARGES } from "#lib/model/index.ts";
import type { ConfiguredLimits, Settings } from "#lib/settings/index.ts";
import { createZeroCharges, type LoadStep, type PoolCharges } from "./load.ts";

function addCharges(total: PoolCharges, charges: PoolCharges): void {
  for (const name of CHARGES) total[name] += charges[name];
}

function addStep(total: LoadStep, step: LoadStep): void {
  addCharges(total.charged, step.charged);
  total.limitSamples.push(...step.limitSamples);
  step.seconds.forEach((charges, second) => {
    total.seconds[second] ??= createZeroCharges();
    addCharges(total.seconds[second], charges);
  });
}

/** Adds the load and the limit samples of `siblingSteps` to `ownSteps`. Responses remain the pool's own. */
export function combineSteps(ownSteps: readonly LoadStep[], siblingSteps: readonly LoadStep[]): readonly LoadStep[] {
  if (siblingSteps.length === 0) return ownSteps;
  const responsesByStart = new Map(ownSteps.map(({ start, latestResponses }) => [start, latestResponses]));
  const stepsByStart = Map.groupBy([...ownSteps, ...siblingSteps], ({ start }) => start);
  return [...stepsByStart]
    .sort(([a], [b]) => a - b)
    .map(([start, steps]) => {
      // The peaks of two pools may be in different minutes, so their hour has to be read by minute.
      const peak = steps.length === 1 ? steps[0]?.peak : undefined;
      const latestResponses = responsesByStart.get(start) ?? [];
      const total: LoadStep = {
        start,
        charged: createZeroCharges(),
        peak,
        seconds: [],
        limitSamples: [],
        latestResponses,
      };
      for (const step of steps) addStep(total, step);
      return total;
    });
}

/** Returns the limits of `pool`, and for each kind that it lacks, that of the first of `siblings` that has one. */
export const inheritLimits = (
  pool: string,
  siblings: readonly string[],
  limits: Settings["limits"],
): ConfiguredLimits => Object.assign({}, ...[pool, ...siblings].reverse().map((name) => limits.get(name)));
