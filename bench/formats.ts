/** Each ingest format, the import command and start-up: `node bench/formats.ts [attempts]`. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "csv-stringify/sync";
import { splitIntoBatches } from "#lib/util/collections.ts";
import { MINUTE, SECOND } from "#lib/util/time.ts";
import { runLoadline } from "#test/support/process.ts";
import { startInstance, withInstance } from "./support/instance.ts";
import { measureMs, printTable, runConcurrently } from "./support/measure.ts";
import { SENDERS } from "./support/senders.ts";
import { generateAttempts, toNdjson } from "./support/workload.ts";

const ATTEMPT_COUNT = Number(process.argv[2] ?? 300_000);
/** The batch size of OpenTelemetry's SDKs and of LiteLLM. */
const BATCH_SIZE = 512;
const generateTraffic = (attempts: number) =>
  generateAttempts({ attempts, from: Date.now() - MINUTE, to: Date.now(), seed: 6 });

const rates = [];
for (const [name, { path, type, encode }] of Object.entries(SENDERS)) {
  if (!name.match(process.env.ONLY ?? "")) continue;
  const bodies = Array.from(splitIntoBatches(generateTraffic(ATTEMPT_COUNT), BATCH_SIZE), encode);
  const rate = await withInstance(async (instance) => {
    const elapsedMs = await measureMs(() =>
      runConcurrently(bodies, 16, (body) => instance.send(path, body, type)).then(() => instance.waitForRollups()),
    );
    const [stored] = await instance.sql`select count(*)::int from records`;
    if (stored?.count !== ATTEMPT_COUNT) throw new Error(`${name}: ${stored?.count} of ${ATTEMPT_COUNT} were stored.`);
    return (ATTEMPT_COUNT * SECOND) / elapsedMs;
  });
  rates.push({ Format: name, "Attempts a second": rate });
}
printTable(`Batches of ${BATCH_SIZE}`, rates);

const directory = mkdtempSync(join(tmpdir(), "loadline-bench-"));
const dataDir = join(directory, "data");
const times = [];
for (const start of ["First start, with a new cluster", "Later start"]) {
  const startedAt = performance.now();
  const instance = await startInstance(dataDir);
  times.push({ Command: start, Seconds: (performance.now() - startedAt) / SECOND });
  await instance.stop();
}
for (const attempts of [100, ATTEMPT_COUNT]) {
  const rows = Array.from(generateTraffic(attempts), ({ headers: _, ...row }) => row);
  const files = { csv: stringify(rows, { header: true, cast: { boolean: String } }), ndjson: toNdjson(rows) };
  for (const [kind, content] of Object.entries(files)) {
    const file = join(directory, `attempts.${kind}`);
    writeFileSync(file, content);
    const elapsedMs = await withInstance(({ databaseUrl }) =>
      measureMs(async () => {
        const { code, stderr } = await runLoadline(["import", file], { DATABASE_URL: databaseUrl });
        if (code !== 0) throw new Error(stderr);
      }),
    );
    times.push({
      Command: `Import ${attempts.toLocaleString("en")} attempts from ${kind}`,
      Seconds: elapsedMs / SECOND,
    });
  }
}
rmSync(directory, { recursive: true });
printTable("Commands", times);
