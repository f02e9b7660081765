import OpenAI from "openai";
import { createLoadline } from "#client/index.ts";
import { startCannedServer, startProxy } from "./processes.ts";

const CASES = {
  "short prompt": { characters: 200, stream: false, calls: 2000 },
  "100 kB prompt": { characters: 100_000, stream: false, calls: 600 },
  "stream of 100 chunks": { characters: 200, stream: true, calls: 600 },
};
const WARM_UP_CALLS = 1000;
const CALLS_PER_ROUND = 20;

const calculateMedian = (values: number[]) => values.sort((a, b) => a - b)[values.length >> 1]!;

/** Measures ms per sequential call through the `openai` SDK. Variants are interleaved, so noise affects them equally. */
export async function measureOverhead() {
  const server = await startCannedServer();
  const clients = [undefined, {}].map((policy) => createLoadline({ url: server, key: "bench", policy }));
  const createSdkClient = (url: string, fetch?: typeof globalThis.fetch) =>
    new OpenAI({ apiKey: "bench", baseURL: `${url}/v1`, fetch }).chat.completions;
  const variants = {
    direct: createSdkClient(server),
    client: createSdkClient(server, clients[0]!.fetch),
    "client, governed": createSdkClient(server, clients[1]!.fetch),
    proxy: createSdkClient(await startProxy(server, server, false)),
    "proxy, governed": createSdkClient(await startProxy(server, server, true)),
  };

  async function measureMedians({ characters, stream, calls }: (typeof CASES)[keyof typeof CASES]) {
    const content = 'A line of the "prompt".\n'.repeat(characters / 24);
    const body = { model: "gpt-4o", messages: [{ role: "user" as const, content }] };
    const timed = Object.entries(variants).map(([name, variant]) => ({ name, way: variant, times: [] as number[] }));
    for (let callCount = 0; callCount < calls; callCount += CALLS_PER_ROUND) {
      for (const { way: variant, times } of timed) {
        for (let call = 0; call < CALLS_PER_ROUND; call++) {
          const startedAt = performance.now();
          if (stream) for await (const _ of await variant.create({ ...body, stream }));
          else await variant.create(body);
          times.push(performance.now() - startedAt);
        }
      }
    }
    const direct = calculateMedian(timed[0]!.times);
    return Object.fromEntries(
      timed.map(({ name, times }) =>
        name === "direct"
          ? ["direct, ms", +direct.toFixed(3)]
          : [`+ ${name}`, +(calculateMedian(times) - direct).toFixed(3)],
      ),
    );
  }

  await measureMedians({ ...CASES["short prompt"], calls: WARM_UP_CALLS });
  const table: Record<string, object> = {};
  for (const [name, shape] of Object.entries(CASES)) table[name] = await measureMedians(shape);
  for (const client of clients) await client.close();
  return table;
}
