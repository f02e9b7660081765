import { Command, InvalidArgumentError } from "commander";
import { FAULT_KINDS, type FaultKind, type InjectedFault, startSimulator } from "#lib/simulator/index.ts";
import { UserError } from "#lib/util/index.ts";
import { createIntegerParser } from "./integer-option.ts";
import { waitForStopSignal } from "./stop-signal.ts";

const parseLimit = createIntegerParser(1, 1e12);

function addFault(text: string, faults: InjectedFault[] = []): InjectedFault[] {
  const [, fault, rate] = /^(\w+)=(\d*\.?\d+)$/.exec(text) ?? [];
  if (!FAULT_KINDS.includes(fault as FaultKind) || Number(rate) > 1) {
    throw new InvalidArgumentError(
      `Expected CLASS=RATE, with a rate from 0 to 1 and one of ${FAULT_KINDS.join(", ")}.`,
    );
  }
  const all = [...faults, { fault: fault as FaultKind, rate: Number(rate) }];
  if (all.reduce((sum, entry) => sum + entry.rate, 0) > 1.000001) {
    throw new InvalidArgumentError("The injected rates add up to more than 1.");
  }
  return all;
}

interface SimulateCommandOptions {
  port: number;
  host: string;
  rpm: number;
  tpm: number;
  outputTpm?: number;
  rpd?: number;
  tpd?: number;
  concurrency?: number;
  burstSeconds?: number;
  inject?: InjectedFault[];
  outputTokens: number;
  latencyMs: number;
  msPerToken: number;
  limitHeaders: boolean;
  seed: number;
}

async function runSimulator({
  port,
  host,
  rpm,
  tpm,
  rpd,
  tpd,
  concurrency,
  seed,
  ...options
}: SimulateCommandOptions): Promise<void> {
  const stopped = waitForStopSignal();
  const simulator = await startSimulator({
    port,
    host,
    seed,
    limits: { rpm, tpm, output_tpm: options.outputTpm ?? Math.ceil(tpm / 5), rpd, tpd, concurrency },
    burst_seconds: options.burstSeconds,
    limit_headers: options.limitHeaders,
    faults: options.inject,
    output_tokens: options.outputTokens,
    latency_ms: options.latencyMs,
    ms_per_token: options.msPerToken,
  }).catch((error: Error) => {
    throw new UserError(`cannot listen on ${host}:${port}: ${error.message}`);
  });
  const { url } = simulator;
  console.log(`The simulator is running at ${url}, and takes any API key.
  OPENAI_BASE_URL=${url}/v1
  AZURE_OPENAI_ENDPOINT=${url}
  ANTHROPIC_BASE_URL=${url}
Its counts are at ${url}/stats`);
  await stopped;
  await simulator.close();
  console.log(JSON.stringify(simulator.getStats(), null, 2));
}

export const simulateCommand = new Command("simulate")
  .description("run a local provider that enforces rate limits as OpenAI, Azure and Anthropic do")
  .option("--port <number>", "0 picks a free one", createIntegerParser(0, 65_535), 4292)
  .option("--host <address>", "address to listen on", "127.0.0.1")
  .option("--rpm <number>", "requests a minute, for each model", parseLimit, 600)
  .option("--tpm <number>", "tokens a minute; at Anthropic, input tokens", parseLimit, 200_000)
  .option("--output-tpm <number>", "Anthropic's output tokens a minute (default: a fifth of --tpm)", parseLimit)
  .option("--rpd <number>", "requests a day", parseLimit)
  .option("--tpd <number>", "tokens a day", parseLimit)
  .option("--concurrency <number>", "calls in flight", parseLimit)
  .option("--burst-seconds <number>", "enforce --rpm pro rata over this window (Azure: 10)", createIntegerParser(1, 60))
  .option("--no-limit-headers", "send no rate-limit headers except retry-after")
  .option("--inject <class=rate>", `fail a share of calls; repeatable. One of ${FAULT_KINDS.join(", ")}`, addFault)
  .option("--output-tokens <number>", "length of each response", createIntegerParser(1, 100_000), 20)
  .option("--latency-ms <number>", "time to the first byte", createIntegerParser(0, 3_600_000), 50)
  .option("--ms-per-token <number>", "time to write each token", createIntegerParser(0, 60_000), 2)
  .option("--seed <number>", "decides which calls get an injected error", createIntegerParser(0, 2 ** 31), 1)
  .action(runSimulator);
