/**
 * Runs fleets of 2, 8 and 20 `loadline proxy` processes that offer twice a limit through the OpenAI SDK, while one is
 * killed, two join and Loadline is down for a minute: `node bench/fleet/processes.ts [RPM] [SIZE...]`.
 * Each scenario has its own pool and `loadline simulate` process, and all of them run at once on the same proxies,
 * so the full run needs two idle cores.
 */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import OpenAI from "openai";
import { findFreePort } from "#db/cluster/free-port.ts";
import { SeededRandom } from "#lib/simulator/random.ts";
import { MINUTE, SECOND } from "#lib/util/time.ts";
import { bundleIfStale } from "#scripts/build.ts";
import { offerLoad, splitUnequally } from "#test/client/fleet/in-process-provider.ts";
import { ADMIN_KEY } from "#test/support/api.ts";
import { spawnLoadline, startLoadline } from "#test/support/process.ts";
import { calculateNearestRank, printTable } from "../support/measure.ts";

const RPM = Number(process.argv[2] ?? 600);
const FLEET_SIZES = process.argv.length > 3 ? process.argv.slice(3).map(Number) : [2, 8, 20];
const LIMIT_SOURCES = ["headers", "settings", "429s"] as const;
const SCHEDULE_SECONDS = { kill: 25, outage: 80, joinInOutage: 95, recovery: 140, end: 170 };
const POLICY = { queue: { deadline: "20s" }, workloads: { chat: { priority: 10 } } };

await bundleIfStale();
await using cleanup = new AsyncDisposableStack();
const directory = mkdtempSync(join(tmpdir(), "loadline-bench-"));
cleanup.defer(() => rmSync(directory, { recursive: true, force: true }));
const policyPath = join(directory, "policy.json");
writeFileSync(policyPath, JSON.stringify(POLICY));
const serverEnv = { LOADLINE_DATA_DIR: join(directory, "data"), PORT: String(await findFreePort()) };
let loadline = await startLoadline(serverEnv);
cleanup.defer(async () => void (await loadline.stop()));

async function startCommand(args: string[]) {
  const running = spawnLoadline([...args, "--port", "0"], { LOADLINE_URL: loadline.url, LOADLINE_KEY: ADMIN_KEY });
  cleanup.defer(async () => void (await running.stop("SIGKILL")));
  const [url] = await running.waitForOutput(/http:\/\/127\.0\.0\.1:\d+/);
  return { ...running, url };
}

async function createScenario(size: number, source: (typeof LIMIT_SOURCES)[number]) {
  const model = `${source}-${size}`;
  const flags = source === "headers" ? [] : ["--no-limit-headers"];
  const simulator = await startCommand(["simulate", "--rpm", String(RPM), "--tpm", "100000000", ...flags]);
  if (source === "settings") await loadline.post("/api/v1/limits", { pool: `openai/default/${model}`, rpm: RPM });
  const chat = { latencies: [] as number[], refused: 0 };
  const getStats = async () => (await fetch(`${simulator.url}/stats`)).json();
  return { size, source, model, simulator, chat, getStats, rates: splitUnequally(2 * RPM, size) };
}

const scenarios = await Promise.all(
  FLEET_SIZES.flatMap((size) => LIMIT_SOURCES.map((source) => createScenario(size, source))),
);
const upstreams = scenarios.map(({ model, simulator }) => `${model}=${simulator.url}`);
const startProxy = () => startCommand(["proxy", "--policy", policyPath, "--upstream", ...upstreams]);
const random = new SeededRandom(1);

/** Sends the load of the replica at `index`: a backfill for index 0, and chat otherwise. Returns a function that stops it. */
function startTraffic(proxyUrl: string, index: number, rateFactor = 1): () => void {
  const workload = index === 0 ? "backfill" : "chat";
  const defaultHeaders = {
    "x-loadline-provider": "openai",
    "x-loadline-tenant": `tenant-${index}`,
    "x-loadline-workload": workload,
  };
  const stopFunctions = scenarios.flatMap(({ model, rates, chat }) => {
    const rate = rates[index];
    if (rate === undefined) return [];
    const openai = new OpenAI({ apiKey: "made-up", baseURL: `${proxyUrl}/${model}/v1`, defaultHeaders });
    async function sendCall(): Promise<void> {
      const start = performance.now();
      const error = await openai.chat.completions
        .create({ model, messages: [{ role: "user", content: "Hello" }] })
        .then(
          () => undefined,
          (error) => error,
        );
      if (workload !== "chat") return;
      if (!error) chat.latencies.push(performance.now() - start);
      // An error with no status is a call to a killed proxy.
      else if (error.status) chat.refused++;
    }
    return offerLoad(sendCall, rate * rateFactor, random);
  });
  return () => {
    for (const stop of stopFunctions) stop();
  };
}

const proxies = [];
while (proxies.length < Math.max(...FLEET_SIZES)) proxies.push(...(await Promise.all([startProxy(), startProxy()])));
const stopFunctions = proxies.map(({ url }, index) => startTraffic(url, index));
const startedAt = performance.now();
const waitUntil = (second: number) => sleep(Math.max(0, startedAt + second * SECOND - performance.now()));
const readSnapshot = async () => ({
  ms: performance.now() - startedAt,
  stats: await Promise.all(scenarios.map(({ getStats }) => getStats())),
});

await waitUntil(SCHEDULE_SECONDS.kill);
stopFunctions[1]?.();
await proxies[1]?.stop("SIGKILL");
stopFunctions.push(startTraffic((await startProxy()).url, 1));
await waitUntil(SCHEDULE_SECONDS.outage);
const outageStart = await readSnapshot();
await loadline.stop();
await waitUntil(SCHEDULE_SECONDS.joinInOutage);
stopFunctions.push(startTraffic((await startProxy()).url, 1, 0.05));
await waitUntil(SCHEDULE_SECONDS.recovery);
const outageEnd = await readSnapshot();
loadline = await startLoadline(serverEnv);
await waitUntil(SCHEDULE_SECONDS.end);
const end = await readSnapshot();
for (const stop of stopFunctions) stop();

const calculateQuotaPercent = (succeeded: number, ms: number) => (100 * succeeded * MINUTE) / (RPM * ms);
printTable(
  `Offering twice a limit of ${RPM} RPM for ${SCHEDULE_SECONDS.end} s`,
  scenarios.map(({ size, source, chat }, index) => {
    const { calls, throttled, succeeded } = end.stats[index];
    const outageSucceeded = outageEnd.stats[index].succeeded - outageStart.stats[index].succeeded;
    return {
      Governors: size,
      "Limit from": source,
      Calls: calls,
      "429s, %": (100 * throttled) / calls,
      "Quota used, %": calculateQuotaPercent(succeeded, end.ms),
      "In the outage, %": calculateQuotaPercent(outageSucceeded, outageEnd.ms - outageStart.ms),
      "Chat refused": chat.refused,
      "Chat p50, ms": calculateNearestRank(chat.latencies, 50),
      "Chat p95, ms": calculateNearestRank(chat.latencies, 95),
    };
  }),
);
