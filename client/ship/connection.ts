import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { text } from "node:stream/consumers";
import { UserError } from "#lib/util/pure.ts";
import type { ShipperOptions } from "../api/types.ts";
import type { HeaderMap } from "../call/wire.ts";

export interface ApiResponse {
  status: number;
  retryAfter?: string;
  body: string;
}

const WARNING_INTERVAL_MS = 60_000;

export function suggestFix(status: number): string {
  if (status === 401 || status === 403) return " (check LOADLINE_KEY)";
  return status < 500 ? " (check LOADLINE_URL)" : "";
}

/** Calls Loadline's API. Its sockets do not keep the process alive. */
export class LoadlineConnection {
  readonly baseUrl: string;
  /** Unlike `baseUrl`, it contains no credentials and is safe to log. */
  readonly origin: string;
  readonly headers: HeaderMap;
  readonly hasKey: boolean;
  private readonly warnedAt = new Map<string, number>();
  private readonly onError: ShipperOptions["onError"];

  constructor(options: ShipperOptions) {
    const url = (options.url ?? process.env.LOADLINE_URL)?.trim() || "http://127.0.0.1:4290";
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw new UserError("Loadline's URL (LOADLINE_URL) must be an http:// or https:// address");
    }
    this.baseUrl = url.replace(/\/+$/, "");
    this.origin = new URL(url).origin;
    const key = (options.key ?? process.env.LOADLINE_KEY)?.trim();
    this.hasKey = Boolean(key);
    this.headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
    this.onError = options.onError;
  }

  // Not `fetch`: the application may have replaced that with ours, and its sockets would hold up an exit.
  sendRequest(method: string, path: string, body: string, timeoutMs: number): Promise<ApiResponse> {
    return new Promise((resolve, reject) => {
      const request = this.origin.startsWith("https:") ? httpsRequest : httpRequest;
      const signal = AbortSignal.timeout(timeoutMs);
      request(this.baseUrl + path, { method, headers: this.headers, signal }, (response) => {
        const { statusCode: status = 0, headers } = response;
        text(response).then((body) => resolve({ status, retryAfter: headers["retry-after"], body }), reject);
      })
        .on("socket", (socket) => socket.unref())
        .on("error", reject)
        .end(body);
    });
  }

  /** Reports `problem` at most once a minute for each `kind`. */
  emitWarning(kind: string, problem: string): void {
    const now = Date.now();
    if (now - (this.warnedAt.get(kind) ?? 0) < WARNING_INTERVAL_MS) return;
    this.warnedAt.set(kind, now);
    try {
      (this.onError ?? process.emitWarning)(`Loadline client: ${problem}`);
    } catch {
      // A faulty handler must not reach the call that was being recorded.
    }
  }
}
