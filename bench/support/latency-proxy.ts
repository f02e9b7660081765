import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";

/** Returns a URL of the database at `url` whose every round trip takes `delayMs` longer, until `stack` is disposed. */
export async function startLatencyProxy(stack: AsyncDisposableStack, url: string, delayMs: number): Promise<string> {
  const target = new URL(url);
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    client.pipe(upstream);
    // Timers of one duration fire in order, so the bytes stay in order.
    upstream.on("data", (chunk) => setTimeout(() => client.write(chunk), delayMs));
    upstream.on("close", () => setTimeout(() => client.end(), delayMs));
    for (const socket of [client, upstream]) socket.on("error", () => socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  stack.defer(() => void server.close());
  return Object.assign(new URL(url), { port: (server.address() as AddressInfo).port }).href;
}
