/** Memory and speed at high cardinality: `node bench/cardinality.ts [scale] [tenants|routes|churn ...]`. */
import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { NEW_PER_DAY } from "#ingest/writer/label-budget.ts";
import { splitIntoBatches } from "#lib/util/collections.ts";
import { DAY, formatIsoTime, HOUR, SECOND } from "#lib/util/time.ts";
import { buildPagesIfStale } from "#scripts/build.ts";
import { DESKTOP, launchChromium, waitForPageLoad } from "#test/support/chromium.ts";
import { SIGNALS } from "./support/compare-queries.ts";
import { createHttpPool } from "./support/connections.ts";
import { type BenchmarkInstance, withInstance } from "./support/instance.ts";
import { measureMs, runConcurrently } from "./support/measure.ts";
import { runRequestedParts, scaleCount } from "./support/parts.ts";
import { CURRENT_RELEASE, compareReleases } from "./support/releases.ts";
import { type BenchmarkAttempt, generateAttempts, getTenantName, toNdjson } from "./support/workload.ts";

const BATCH_SIZE = 1000;
const ROUTE_COUNT = 1900;
const CHURN_DAYS = 90;
const CHURN_REPORT_DAYS = 15;

/** Sends `attempts` with a new key, because the limit on new tenants is per key. Each gets a unique user id label. */
async function sendWithNewKey(instance: BenchmarkInstance, attempts: Iterable<BenchmarkAttempt>): Promise<void> {
  const { key } = JSON.parse(
    await instance.send("/api/v1/keys", JSON.stringify({ name: crypto.randomUUID(), scopes: ["ingest"] })),
  );
  const { send, close } = createHttpPool(instance.url, key);
  await runConcurrently(splitIntoBatches(attempts, BATCH_SIZE), 4, (batch) =>
    send(
      "/api/v1/ingest",
      toNdjson(batch.map((attempt) => ({ ...attempt, labels: { user: attempt.provider_request_id } }))),
    ),
  );
  await close();
}

interface TenantTraffic {
  /** The rank of the first tenant. */
  firstTenant: number;
  tenants: number;
  attempts: number;
  from: number;
  to: number;
}

/** The workload, with its attempts assigned to the tenants in rotation. */
const generateTenantAttempts = ({ firstTenant, tenants, attempts, from, to }: TenantTraffic) =>
  generateAttempts({ attempts, from, to, seed: firstTenant + 1 }).map((attempt, index) => ({
    ...attempt,
    tenant: getTenantName(firstTenant + (index % tenants)),
  }));

const createDayRange = (to: number) => ({ from: formatIsoTime(to - DAY), to: formatIsoTime(to) });

/** The overview's signals and its table of pools, over the day before `to`. */
const queryOverview = (instance: BenchmarkInstance, to: number) =>
  Promise.all([
    instance.query({ ...createDayRange(to), metrics: SIGNALS, step: "15m" }),
    instance.query({ ...createDayRange(to), metrics: SIGNALS, group_by: ["pool"] }),
  ]);

const queryTopTenants = (instance: BenchmarkInstance, to: number) =>
  instance.query({
    ...createDayRange(to),
    metrics: SIGNALS,
    group_by: ["tenant"],
    order_by: "-quota_tokens",
    limit: 10,
  });

/** Times two visits to the overview over the last day in Chromium, from navigation. */
async function measureOverviewPage(instance: BenchmarkInstance): Promise<Record<string, number>> {
  await using browser = await launchChromium();
  const context = await browser.newContext({ ...DESKTOP, baseURL: instance.url });
  await context.addCookies((await instance.logIn()).cookies);
  const page = await context.newPage();
  const figures: Record<string, number> = {};
  for (const visit of ["first visit after a start", "second visit"]) {
    const startedAt = performance.now();
    await page.goto(`/?${new URLSearchParams(createDayRange(Date.now()))}`, { waitUntil: "commit" });
    await page.locator("main .recharts-surface path").first().waitFor({ state: "attached" });
    await page.waitForFunction(() =>
      [...document.querySelectorAll('[aria-busy="true"]')].every(
        (busy) => busy.getBoundingClientRect().top >= innerHeight,
      ),
    );
    figures[`The overview's first screen, ${visit}, ms`] = performance.now() - startedAt;
    await waitForPageLoad(page);
    figures[`The whole overview with its episodes, ${visit}, ms`] = performance.now() - startedAt;
  }
  return {
    ...figures,
    "Peak memory with the pages, MB": instance.readPeakMemoryBytes() / 1e6,
  };
}

/** Sends each of `generateBatches()` with its own key, then restarts the server and reads the overview. */
async function benchmarkDay(
  title: string,
  generateBatches: (from: number, to: number) => Iterable<BenchmarkAttempt>[],
) {
  await buildPagesIfStale();
  await compareReleases(title, async (release) => {
    using directory = mkdtempDisposableSync(join(tmpdir(), "loadline-bench-"));
    const runServer = <Result>(callback: (instance: BenchmarkInstance) => Promise<Result>) =>
      withInstance(callback, directory.path, release.environment);
    const ingest = await runServer(async (instance) => {
      const elapsedMs = await measureMs(async () => {
        for (const attempts of generateBatches(Date.now() - 23 * HOUR, Date.now() - HOUR))
          await sendWithNewKey(instance, attempts);
        await instance.waitForRollups();
      });
      const [{ count = 0 } = {}] = await instance.sql`select count(*)::int4 from series`;
      return {
        "Ingest, s": elapsedMs / SECOND,
        Series: count,
        "Peak memory while ingesting, MB": instance.readPeakMemoryBytes() / 1e6,
      };
    });
    const startedAt = performance.now();
    const restart = await runServer(async (instance) => ({
      "Start, with PostgreSQL, ms": performance.now() - startedAt,
      "Memory after the start, MB": instance.readMemoryBytes() / 1e6,
      "The overview's queries, ms": await measureMs(() => queryOverview(instance, Date.now())),
      "Top 10 tenants, first run, ms": await measureMs(() => queryTopTenants(instance, Date.now())),
      "Top 10 tenants, second run, ms": await measureMs(() => queryTopTenants(instance, Date.now())),
      "Peak memory with the queries, MB": instance.readPeakMemoryBytes() / 1e6,
    }));
    return { ...ingest, ...restart, ...(release === CURRENT_RELEASE && (await runServer(measureOverviewPage))) };
  });
}

function benchmarkTenants(): Promise<void> {
  const [keyCount, tenants] = [10, scaleCount(NEW_PER_DAY.tenant)];
  const title = `${(keyCount * tenants).toLocaleString("en")} tenants, and a unique user id on every record`;
  return benchmarkDay(title, (from, to) =>
    Array.from({ length: keyCount }, (_, key) =>
      generateTenantAttempts({ firstTenant: key * tenants, tenants, attempts: tenants, from, to }),
    ),
  );
}

function benchmarkRoutes(): Promise<void> {
  const [keyCount, tenants, attempts] = [3, scaleCount(NEW_PER_DAY.tenant), scaleCount(134_000)];
  const title = `${keyCount} keys, each with ${tenants.toLocaleString("en")} tenants over ${ROUTE_COUNT} routes`;
  return benchmarkDay(title, (from, to) =>
    Array.from({ length: keyCount }, (_, key) =>
      generateTenantAttempts({ firstTenant: key * tenants, tenants, attempts, from, to }).map((attempt, index) => ({
        ...attempt,
        route: `/route-${index % ROUTE_COUNT}`,
      })),
    ),
  );
}

function benchmarkChurn(): Promise<void> {
  const tenants = scaleCount(2500);
  const title = `Highest memory in MB, with ${tenants.toLocaleString("en")} new tenants a day and unique user ids`;
  async function measureChurn(instance: BenchmarkInstance): Promise<Record<string, number>> {
    const figures: Record<string, number> = {};
    for (let day = 0; day < CHURN_DAYS; day++) {
      const to = Date.now() - HOUR - (CHURN_DAYS - 1 - day) * DAY;
      const traffic = { firstTenant: day * tenants, tenants, attempts: tenants, from: to - DAY, to };
      await sendWithNewKey(instance, generateTenantAttempts(traffic));
      await Promise.all([queryOverview(instance, to), queryTopTenants(instance, to)]);
      const firstDay = day - (day % CHURN_REPORT_DAYS) + 1;
      const period = `Days ${firstDay} to ${firstDay + CHURN_REPORT_DAYS - 1}`;
      figures[period] = Math.max(figures[period] ?? 0, instance.readMemoryBytes() / 1e6);
    }
    await instance.waitForRollups();
    return { ...figures, Peak: instance.readPeakMemoryBytes() / 1e6 };
  }
  return compareReleases(title, ({ environment }) =>
    withInstance(measureChurn, undefined, { ...environment, LOADLINE_RAW_RETENTION_DAYS: `${CHURN_DAYS + 2}` }),
  );
}

await runRequestedParts({ tenants: benchmarkTenants, routes: benchmarkRoutes, churn: benchmarkChurn });
