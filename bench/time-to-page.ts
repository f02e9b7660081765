/**
 * The time from the start of a total outage to its page, in real time against `loadline serve`:
 * `node bench/time-to-page.ts [SEED]`. Each pool has a webhook of its own, and every second pool a late sender.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { SeededRandom } from "#lib/simulator/index.ts";
import { MINUTE, SECOND } from "#lib/util/time.ts";
import { createTotalOutages } from "#test/lib/alerts/callers/outages.ts";
import { createLogShipper } from "#test/lib/alerts/callers/play.ts";
import { startReceiver } from "#test/lib/alerts/receiver.ts";
import { withInstance } from "./support/instance.ts";
import { printTable } from "./support/measure.ts";

const SENDERS = ["client", "client_without_final", "kong", "litellm", "spans"] as const;
/** Healthy traffic that is sent at once, so that the rules' shortest windows are full. */
const HISTORY_MS = 3 * MINUTE;
/** Long enough for the senders' lags to be measured. */
const WARM_UP_MS = 45 * SECOND;
const ONSET_SPREAD_MS = 30 * SECOND;
/** Long enough for "Tenant hurt" to fire too, which must not page again. */
const MIN_OUTAGE_MS = 80 * SECOND;
const LATE_SENDER_DELAY_MS = 30 * MINUTE;
const TARGET_MS = 45 * SECOND;

const seed = Number(process.argv[2] ?? 1);
const random = new SeededRandom(seed);
const receiver = await startReceiver();

const results = await withInstance(async (instance) => {
  const start = Date.now();
  const end = start + WARM_UP_MS + ONSET_SPREAD_MS + MIN_OUTAGE_MS;
  const runs = createTotalOutages(
    SENDERS.flatMap((sender) => [sender, sender]),
    seed,
    () => ({
      range: { from: start - HISTORY_MS, to: end },
      incident: { from: start + WARM_UP_MS + random.nextInteger(0, ONSET_SPREAD_MS), to: end },
    }),
  ).map((run, index) => ({ ...run, hasLateSender: index % 2 === 1 }));
  for (const { model } of runs) {
    const channel = { name: model, type: "webhook", url: `${receiver.url}/${model}`, default_for: ["page"] };
    await instance.send("/api/v1/channels", JSON.stringify({ ...channel, filter: { model: [model] } }));
  }
  const lateKey = await instance.createKey(["ingest"]);
  const shipLogs = createLogShipper(instance, runs);
  while (Date.now() < end) {
    await shipLogs(Date.now());
    const lateRecords = runs
      .filter(({ hasLateSender }) => hasLateSender)
      .map(({ model }) => ({ ts: Date.now() - LATE_SENDER_DELAY_MS, provider: "openai", model, status: 200 }));
    await instance.post("/api/v1/ingest", lateRecords, { key: lateKey });
    await sleep(SECOND);
  }
  return runs.map((run) => {
    const pages = receiver.received.filter(({ path }) => path === `/${run.model}`);
    return { ...run, pageCount: pages.length, delayMs: (pages[0]?.at ?? Infinity) - run.incident.from };
  });
});
receiver.close();

printTable(
  "Seconds from the first failure to the page: alone / with a late sender",
  [...Map.groupBy(results, ({ cause }) => cause)].map(([cause, runs]) => ({
    cause,
    ...Object.fromEntries(
      Map.groupBy(runs, ({ reporter }) => reporter)
        .entries()
        .map(([reporter, pair]) => [reporter, pair.map(({ delayMs }) => Math.round(delayMs / SECOND)).join(" / ")]),
    ),
  })),
);
const misses = results.filter(({ delayMs, pageCount }) => pageCount !== 1 || delayMs < 0 || delayMs > TARGET_MS);
console.log(
  `\n${results.length - misses.length} of ${results.length} pools paged once, within ${TARGET_MS / SECOND} s.`,
);
for (const { cause, reporter, pageCount } of misses)
  console.log(`Missed: ${cause} as ${reporter}, ${pageCount} messages`);
