import { describeCall } from "#client/call/call.ts";
import type { Transport } from "#client/call/wire.ts";
import type { Governor } from "#client/govern/governor.ts";
import type { Context } from "#client/index.ts";
import { buildProviderResponse } from "#lib/simulator/dialects/registry.ts";
import { SimulatedPool } from "#lib/simulator/engine/pool.ts";
import type { PoolSpec } from "#lib/simulator/engine/types.ts";
import { SeededRandom } from "#lib/simulator/random.ts";
import { MINUTE } from "#lib/util/time.ts";

export interface InProcessProviderOptions extends Pick<PoolSpec, "limits" | "burst_seconds" | "faults"> {
  provider?: string;
  /** Default true. */
  limitHeaders?: boolean;
  /** Whether the message of a 429 states the limit, as OpenAI's does. Default true. */
  statesLimit?: boolean;
  latencyMs?: number;
  seed?: number;
}

/** Each call is charged this many tokens by OpenAI's rule. */
export const TOKENS_PER_CALL = 100;

const CALL_SIZE = { input_tokens: TOKENS_PER_CALL, output_tokens: 20, max_tokens: 20 };
const REQUEST_BODY = JSON.stringify({
  model: "gpt-4o",
  max_tokens: 20,
  messages: [{ content: "word".repeat(TOKENS_PER_CALL) }],
});
const RESPONSE_BODY = { usage: { prompt_tokens: CALL_SIZE.input_tokens, completion_tokens: CALL_SIZE.output_tokens } };

/** The simulator's quota engine behind a `Transport`, with no sockets, so that it also runs on fake timers. */
export function createInProcessProvider(options: InProcessProviderOptions) {
  const {
    provider = "openai",
    limits,
    burst_seconds,
    faults,
    limitHeaders = true,
    statesLimit = true,
    latencyMs = 300,
  } = options;
  const random = new SeededRandom(options.seed ?? 1);
  const pool = new SimulatedPool({ provider, model: "gpt-4o", limits, burst_seconds, faults }, random);
  const counts = { calls: 0, throttled: 0 };

  const send: Transport = async () => {
    const admission = pool.admitCall(CALL_SIZE, Date.now());
    const { status, headers, error } = buildProviderResponse(pool.spec, admission, random, limitHeaders);
    counts.calls++;
    if (error) counts.throttled++;
    await new Promise((resolve) => setTimeout(resolve, error ? 20 : latencyMs));
    if (!error) pool.finishCall(CALL_SIZE, Date.now());
    const body = JSON.stringify(error ?? RESPONSE_BODY);
    const chunks = [Buffer.from(statesLimit ? body : body.replace(/: Limit \d+, Used \d+/, ""))];
    return {
      status,
      headers,
      body: { read: async () => chunks.pop(), cancel() {} },
    };
  };

  return {
    counts,
    /** A call from a consumer that has no governor. */
    sendUngovernedCall: () => pool.admitCall(CALL_SIZE, Date.now()),
    sendCall(governor: Governor, context: Context) {
      const outgoing = { url: "http://simulator.test/v1/chat/completions", headers: {}, body: REQUEST_BODY };
      return governor.executeCall(describeCall(outgoing, { provider, ...context })!, send);
    },
  };
}

/** Calls `sendCall` at Poisson-distributed times, until the returned function is called. */
export function offerLoad(sendCall: () => unknown, perMinute: number, random: SeededRandom): () => void {
  const drawIntervalMs = () => (-Math.log(1 - random.next()) * MINUTE) / perMinute;
  let timer: NodeJS.Timeout;
  let dueAt = performance.now() + drawIntervalMs();
  // A late timer sends every overdue call, so that a busy machine does not lower the rate.
  const sendDueCalls = () => {
    for (; dueAt <= performance.now(); dueAt += drawIntervalMs()) sendCall();
    timer = setTimeout(sendDueCalls, Math.max(1, dueAt - performance.now()));
  };
  sendDueCalls();
  return () => clearTimeout(timer);
}

/** Splits `total` so that the first part is about as large as all others together, the second a quarter of it, and so on. */
export function splitUnequally(total: number, count: number): number[] {
  const weights = Array.from({ length: count }, (_, index) => (index + 1) ** -2);
  const sum = weights.reduce((a, b) => a + b);
  return weights.map((weight) => (total * weight) / sum);
}
