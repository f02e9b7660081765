import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { ADMIN_KEY } from "#test/support/api.ts";

export function createHttpPool(url: string, key = ADMIN_KEY) {
  const connections = new Pool(url, { connections: 64 });

  /** Returns the response text. Retries after a 503, as senders do. */
  async function send(path: string, body?: Buffer | string, type = "application/json"): Promise<string> {
    for (;;) {
      const headers = { authorization: `Bearer ${key}`, "content-type": type };
      const response = await connections.request({ method: body ? "POST" : "GET", path, body, headers });
      const text = await response.body.text();
      if (response.statusCode < 300) return text;
      if (response.statusCode !== 503) throw new Error(`${path}: ${response.statusCode} ${text}`);
      await sleep(100);
    }
  }

  return { send, close: () => connections.close() };
}
