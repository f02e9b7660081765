import type { PoolSpec } from "../engine/types.ts";

type DemoPool = PoolSpec & Required<Pick<PoolSpec, "faults" | "ceilings">>;

const createDemoPool = (spec: PoolSpec): DemoPool => ({
  ...spec,
  faults: [
    { fault: "server_error", rate: 0.002 },
    { fault: "broken_stream", rate: 0.001 },
  ],
  ceilings: [],
});

export const createDemoPools = () => ({
  chat: createDemoPool({
    provider: "openai",
    account: "production",
    model: "gpt-4o",
    limits: { rpm: 500, tpm: 200_000 },
  }),
  mini: createDemoPool({
    provider: "openai",
    account: "production",
    model: "gpt-4o-mini",
    limits: { rpm: 60, tpm: 200_000, rpd: 12_000 },
    burst_seconds: 10,
  }),
  east: createDemoPool({
    provider: "azure",
    account: "docs-us",
    model: "gpt-4.1",
    region: "eastus",
    limits: { rpm: 240, tpm: 240_000 },
  }),
  sweden: createDemoPool({
    provider: "azure",
    account: "docs-eu",
    model: "gpt-4.1",
    region: "swedencentral",
    limits: { rpm: 600, tpm: 600_000 },
  }),
  agent: createDemoPool({
    provider: "anthropic",
    account: "agents",
    model: "claude-sonnet-4-5",
    limits: { rpm: 1000, input_tpm: 450_000, output_tpm: 90_000, concurrency: 16 },
  }),
  haiku: createDemoPool({
    provider: "anthropic",
    account: "agents",
    model: "claude-haiku-4-5",
    limits: { rpm: 50, input_tpm: 100_000, output_tpm: 20_000 },
  }),
  flash: createDemoPool({ provider: "gemini", model: "gemini-2.5-flash", limits: { rpm: 60, input_tpm: 250_000 } }),
});
