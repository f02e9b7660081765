import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI, { AzureOpenAI } from "openai";
import { createLoadline } from "#client/index.ts";
import { startCannedServer, startProxy, startSimulator } from "./processes.ts";

interface BatchScenario {
  provider: "openai" | "azure" | "anthropic";
  simulator: string;
  /** The limit, in this batch's calls a second. */
  perSecond: number;
  seconds: number;
}

const SAFETY_FACTOR = 0.9;
const SMALL_TENANT_EVERY = 40;
/** 500 tokens in, and 20 out of a cap of 1,000. */
const BODY = { max_tokens: 1000, messages: [{ role: "user" as const, content: "word".repeat(500) }] };

const SHORT_SCENARIOS: Record<string, BatchScenario> = {
  "OpenAI requests, by the second": {
    provider: "openai",
    simulator: "--rpm 1200 --burst-seconds 1 --tpm 100000000",
    perSecond: 20,
    seconds: 12,
  },
  "Azure requests, by 10 seconds": {
    provider: "azure",
    simulator: "--rpm 1200 --tpm 100000000",
    perSecond: 20,
    seconds: 15,
  },
};

/** A limit that allows a minute's burst throttles nothing until twice the limit has been offered for a minute. */
const LONG_SCENARIOS: Record<string, BatchScenario> = {
  "OpenAI requests": { provider: "openai", simulator: "--rpm 300 --tpm 100000000", perSecond: 5, seconds: 100 },
  "OpenAI tokens": { provider: "openai", simulator: "--tpm 300000", perSecond: 5, seconds: 100 },
  "Azure tokens": { provider: "azure", simulator: "--tpm 450000 --rpm 2700", perSecond: 5, seconds: 100 },
  "Anthropic input": { provider: "anthropic", simulator: "--tpm 150000", perSecond: 5, seconds: 100 },
  "Anthropic output": {
    provider: "anthropic",
    simulator: "--tpm 100000000 --output-tpm 6000",
    perSecond: 5,
    seconds: 100,
  },
};

function createCaller(provider: BatchScenario["provider"], url: string, fetch?: typeof globalThis.fetch) {
  const common = { apiKey: "bench", fetch };
  const { messages } = new Anthropic({ ...common, baseURL: url });
  const { chat } =
    provider === "azure"
      ? new AzureOpenAI({ ...common, endpoint: url, apiVersion: "2024-10-21" })
      : new OpenAI({ ...common, baseURL: `${url}/v1` });
  return (tenant: string): Promise<unknown> => {
    const options = { headers: { "x-loadline-tenant": tenant } };
    return provider === "anthropic"
      ? messages.create({ ...BODY, model: "claude-sonnet-4-6" }, options)
      : chat.completions.create({ ...BODY, model: "gpt-4o" }, options);
  };
}

/** Starts what the run needs, and returns the run. The governor has its default policy, so it must learn the limit. */
async function prepareRun({ provider, perSecond, seconds, ...scenario }: BatchScenario, mode: string, sink: string) {
  const simulator = await startSimulator(scenario.simulator);
  const client = mode === "client" ? createLoadline({ url: sink, key: "bench", policy: {} }) : undefined;
  const call = createCaller(
    provider,
    mode === "proxy" ? await startProxy(simulator, sink, true, provider) : simulator,
    client?.fetch,
  );
  return async () => {
    const startedAt = performance.now();
    const longest = { flood: 0, small: 0 };
    const calls = Array.from({ length: 2 * perSecond * seconds }, async (_, index) => {
      await sleep((index * 1000) / (2 * perSecond));
      const tenant = index % SMALL_TENANT_EVERY === SMALL_TENANT_EVERY - 1 ? "small" : "flood";
      const sentAt = performance.now();
      await call(tenant);
      longest[tenant] = Math.max(longest[tenant], (performance.now() - sentAt) / 1000);
    });
    const failed = (await Promise.allSettled(calls)).filter(({ status }) => status === "rejected").length;
    const allowed = (SAFETY_FACTOR * perSecond * (performance.now() - startedAt)) / 1000;
    await client?.close();
    return {
      calls: calls.length,
      "429s": (await (await fetch(`${simulator}/stats`)).json()).throttled,
      failed,
      ...(mode !== "SDK alone" && { "% of allowed": Math.round((100 * calls.length) / allowed) }),
      "slowest of flood, s": +longest.flood.toFixed(1),
      "of small tenant, s": +longest.small.toFixed(1),
    };
  };
}

/** Offers calls at twice the limit, nearly all from one tenant. The runs are mostly idle, so they run concurrently. */
export async function measureBatches(long: boolean) {
  const sink = await startCannedServer();
  const runs = [];
  for (const [name, scenario] of Object.entries(long ? LONG_SCENARIOS : SHORT_SCENARIOS)) {
    for (const mode of ["SDK alone", "client", "proxy"]) {
      runs.push({ name: `${name}: ${mode}`, run: await prepareRun(scenario, mode, sink) });
    }
  }
  return Object.fromEntries(await Promise.all(runs.map(async ({ name, run }) => [name, await run()])));
}
