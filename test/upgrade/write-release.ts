/** Stores a small backup of this version for later ones to open: `node test/upgrade/write-release.ts`. */
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { withInstance } from "#bench/support/instance.ts";
import { SCHEMA_VERSION } from "#db/write-fence.ts";
import { createScenario, recordSimulation } from "#lib/simulator/index.ts";
import { floorTo, formatIsoTime, HOUR } from "#lib/util/time.ts";
import manifest from "#package.json" with { type: "json" };
import { runLoadline } from "#test/support/process.ts";
import { readStoredContents } from "./contents.ts";

const { version } = manifest;

const file = fileURLToPath(new URL(`../fixtures/releases/${version}-schema-${SCHEMA_VERSION}`, import.meta.url));
const simulation = createScenario("sustained_tpm", 1, floorTo(Date.now(), HOUR) - 30 * HOUR);
const range = { from: formatIsoTime(simulation.from), to: formatIsoTime(simulation.from + HOUR) };

await withInstance(async (instance) => {
  const when = { metric: "throttle_rate", op: ">", value: 0.05 };
  await instance.post(
    "/api/v1/ingest",
    recordSimulation(simulation)().filter((_, index) => index % 10 === 0),
  );
  await instance.post("/api/v1/limits", { pool: simulation.incidents[0]!.pool, rpd: 100_000 });
  await instance.post("/api/v1/channels", {
    name: "stored",
    type: "webhook",
    url: "http://127.0.0.1:9/",
    enabled: false,
  });
  await instance.post("/api/v1/rules", { name: "Stored", window: "5m", when, channels: ["stored"] });
  await instance.createKey(["read"]);
  await instance.logIn("viewer", ["acme"]);
  await instance.waitForRollups();
  writeFileSync(`${file}.json`, `${JSON.stringify({ range, contents: await readStoredContents(instance, range) })}\n`);
  console.log((await runLoadline(["backup", `${file}.dump`], { DATABASE_URL: instance.databaseUrl })).stdout);
});
