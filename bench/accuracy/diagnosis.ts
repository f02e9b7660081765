/** How often diagnosis names a scenario's cause: `node bench/accuracy/diagnosis.ts [FIRST_SEED] [RUNS]`. */

import { createScenario, SCENARIO_NAMES } from "#lib/simulator/index.ts";
import { floorTo, HOUR } from "#lib/util/time.ts";
import { diagnoseScenario, removeErrorBody } from "#test/lib/analysis/diagnosis/support.ts";
import { withInstance } from "../support/instance.ts";
import { printTable } from "../support/measure.ts";

/** The rules were developed on seeds below 11,000. */
const [firstSeed = 20_000, runs = 200] = process.argv.slice(2).map(Number);
const names = SCENARIO_NAMES.filter((name) => createScenario(name, 0, 0).incidents[0]!.cause !== null);
const start = floorTo(Date.now(), HOUR) - (2 * runs + 2) * HOUR;

const results = await withInstance(async (instance) => {
  const runResults = [];
  for (let run = 0; run < runs; run++) {
    const [name, seed] = [names[run % names.length]!, firstSeed + run];
    // Each run has its own pool and hour; its duplicate without error bodies comes days later.
    const withBodies = createScenario(name, seed, start + run * HOUR, `whole-${run}`);
    const withoutBodies = createScenario(name, seed, start + (runs + run) * HOUR, `bare-${run}`);
    const { cause } = withBodies.incidents[0]!;
    const { provider } = withBodies.pools[0]!;
    const diagnosedCause = (await diagnoseScenario(instance, withBodies))?.cause ?? "nothing";
    const inferredCause = (await diagnoseScenario(instance, withoutBodies, removeErrorBody))?.cause ?? "nothing";
    if (diagnosedCause !== cause || inferredCause !== cause) {
      console.log(`${name} at ${provider}, seed ${seed}: ${diagnosedCause} with bodies, ${inferredCause} without`);
    }
    // Without error bodies, Anthropic's billing error is a generic 400 and OpenAI's overload a generic 503.
    const tellable = !["billing anthropic", "capacity openai"].includes(`${cause} ${provider}`);
    runResults.push({ name, tellable, withBodies: diagnosedCause === cause, without: inferredCause === cause });
  }
  return runResults;
});

const buildRow = (scenario: string, subset: typeof results) => ({
  scenario,
  runs: subset.length,
  "right with bodies": subset.filter(({ withBodies }) => withBodies).length,
  "right without": subset.filter(({ without }) => without).length,
});
printTable(`Seeds ${firstSeed} to ${firstSeed + runs - 1}`, [
  ...[...Map.groupBy(results, ({ name }) => name)].map(([name, subset]) => buildRow(name, subset)),
  buildRow("all", results),
  buildRow(
    "all that a status can tell",
    results.filter(({ tellable }) => tellable),
  ),
]);
