/** Page loads on a full database: `node bench/pages.ts [attempts] [tenants]`. ONLY is a pattern of row names. */
import type { Page } from "playwright-core";
import { DAY, formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import { buildPagesIfStale } from "#scripts/build.ts";
import { DEMO_PANELS } from "#server/demo/dashboard.ts";
import { DESKTOP, launchChromium } from "#test/support/chromium.ts";
import { type BenchmarkHistory, withHistory } from "./support/history.ts";
import { calculateNearestRank, printTable } from "./support/measure.ts";
import { getTenantName } from "./support/workload.ts";

const [attempts = 10_000_000, tenants] = process.argv.slice(2).map(Number);
const RUN_COUNT = 3;
const POOL = "openai/main/gpt-4o";
const RANGES = { "1h": HOUR, "30d": 30 * DAY };
const SLOS = [
  { name: "By tenant", target: 0.99, group_by: ["tenant"] },
  { name: "Impact", target: 0.98, window: "month", indicator: { type: "impact" } },
  { name: "Latency", target: 0.9, indicator: { type: "latency", metric: "e2e_ms", threshold_ms: 5000 } },
];

/** Runs in the page. Sets `drawnAtMs` while the viewport has a heading, its charts, and nothing that is loading. */
function watchFirstScreen(): void {
  const LOADING_SELECTOR = '[aria-busy="true"], [aria-roledescription="chart"]:not(:has(.recharts-surface path))';
  const state = globalThis as { drawnAtMs?: number };
  const checkFrame = () => {
    const isLoading = [...document.querySelectorAll(LOADING_SELECTOR)].some(
      (element) => element.getBoundingClientRect().top < innerHeight,
    );
    state.drawnAtMs = isLoading || !document.querySelector("h1") ? undefined : (state.drawnAtMs ?? performance.now());
    requestAnimationFrame(checkFrame);
  };
  requestAnimationFrame(checkFrame);
}

/** Returns the milliseconds from navigation until the first screen is drawn and no later response changes that. */
async function measureVisit(page: Page, path: string): Promise<number> {
  await page.goto("about:blank");
  await page.goto(path, { waitUntil: "networkidle" });
  const drawnAtMs = await (
    await page.waitForFunction(() => (globalThis as { drawnAtMs?: number }).drawnAtMs)
  ).jsonValue();
  if (await page.getByText("This could not be loaded").count()) throw new Error(`A request of ${path} failed.`);
  return drawnAtMs as number;
}

/** Runs in the page. Describes its longest API request. */
function describeSlowestRequest(): string {
  const requests = performance.getEntriesByType("resource").filter(({ name }) => name.includes("/api/"));
  const [slowest] = requests.sort((a, b) => b.duration - a.duration);
  return slowest ? `${new URL(slowest.name).pathname}, ${slowest.duration.toFixed(0)}` : "";
}

/** Saves the SLOs, the commitment and the dashboard that the pages show. Returns the paths to time, by row name. */
async function preparePages({ instance, to }: BenchmarkHistory) {
  for (const slo of SLOS) await instance.post("/api/v1/slos", slo);
  const terms = { hourly_usd: 50, capacity_tpm: 1_000_000, starts_on: formatIsoTime(to - 30 * DAY).slice(0, 10) };
  await instance.post("/api/v1/commitments", { name: "Benchmark", pool: "openai/main/gpt-4o-mini", ...terms });
  const panels = DEMO_PANELS.map((panel) => (panel.type === "slo" ? { ...panel, slo: "By tenant" } : panel));
  await instance.post("/api/v1/dashboards", { name: "Benchmark", range: "30d", panels });
  const { token } = (await instance.post("/api/v1/display-links", { name: "Wall", dashboard: "Benchmark" })).body;

  const pathsWithRange = {
    Overview: "/",
    Dashboard: "/dashboards/Benchmark",
    Providers: "/providers",
    Pool: `/pools/${POOL}`,
    Tenants: "/tenants",
    Tenant: `/tenants/${getTenantName(3)}`,
    Requests: "/requests",
    Explore: "/explore",
    Compare: "/compare",
  };
  const otherPaths = {
    "Display link, 30d": `/display#${token}`,
    SLOs: "/slos",
    "SLO by tenant": "/slos/By%20tenant",
    "Latency SLO": "/slos/Latency",
    "New SLO": "/slos/new",
    Capacity: "/capacity",
    "Capacity of a pool": `/capacity?pool=${POOL}`,
    Statements: "/statements",
    Alerts: "/alerts",
    Incidents: "/incidents",
    "New rule": "/alerts/rules/new",
    Sources: "/sources",
    Settings: "/settings/providers",
  };
  // Each visit ends a minute earlier, so that it repeats no query.
  const buildRangeQuery = (durationMs: number, visit: number) =>
    `?from=${formatIsoTime(to - visit * MINUTE - durationMs)}&to=${formatIsoTime(to - visit * MINUTE)}`;
  return [
    ...Object.entries(pathsWithRange).flatMap(([name, path]) =>
      Object.entries(RANGES).map(([range, durationMs]) => ({
        name: `${name}, ${range}`,
        getPath: (visit: number) => path + buildRangeQuery(durationMs, visit),
      })),
    ),
    ...Object.entries(otherPaths).map(([name, path]) => ({ name, getPath: () => path })),
  ];
}

async function timePages(history: BenchmarkHistory): Promise<void> {
  const { instance } = history;
  const { cookies } = await instance.logIn();
  const pages = (await preparePages(history)).filter(({ name }) => name.match(process.env.ONLY ?? ""));
  const browser = await launchChromium();
  const rows = [];
  try {
    for (const { name, getPath } of pages) {
      const [firstVisits, repeatVisits]: [number[], number[]] = [[], []];
      let slowestRequest = "";
      for (let run = 0; run < RUN_COUNT; run++) {
        // A new context has an empty cache.
        await using context = await browser.newContext({ ...DESKTOP, baseURL: instance.url });
        await context.addCookies(cookies);
        await context.addInitScript(watchFirstScreen);
        const page = await context.newPage();
        firstVisits.push(await measureVisit(page, getPath(2 * run)));
        repeatVisits.push(await measureVisit(page, getPath(2 * run + 1)));
        slowestRequest = await page.evaluate(describeSlowestRequest);
      }
      rows.push({
        Page: name,
        "First visit": calculateNearestRank(firstVisits, 50),
        "Repeat visit": calculateNearestRank(repeatVisits, 50),
        "Slowest visit": Math.max(...firstVisits, ...repeatVisits),
        "Slowest request of the last visit": slowestRequest,
      });
      console.error(Object.values(rows.at(-1) ?? {}).join(" "));
    }
  } finally {
    printTable(`Milliseconds until the first screen is drawn: the median of ${RUN_COUNT} runs`, rows);
    await browser.close();
    const paths = [...SLOS.map(({ name }) => `slos/${name}`), "commitments/Benchmark", "dashboards/Benchmark"];
    for (const path of paths) await instance.delete(`/api/v1/${path}`);
  }
}

await buildPagesIfStale();
await withHistory({ attempts, tenants }, timePages);
