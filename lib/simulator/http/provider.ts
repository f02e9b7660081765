import { createHash } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { ThrottleClass } from "#lib/model/index.ts";
import { getBaseModel } from "#lib/providers/index.ts";
import { UserError } from "#lib/util/index.ts";
import { buildProviderResponse, getDialect, getRetryAfterMs } from "../dialects/registry.ts";
import type { SimulatedHeaders } from "../dialects/types.ts";
import { SimulatedPool } from "../engine/pool.ts";
import type { InjectedFault, SimulatedLimits } from "../engine/types.ts";
import { SeededRandom } from "../random.ts";
import { buildCompletionResponse, type CompletionResponse } from "./completions.ts";
import { EarlyRetryCounter } from "./early-retry-counter.ts";
import { type ModelEndpoint, parseModelRequest } from "./requests.ts";

export interface SimulatedProviderOptions {
  /** For each provider and model. At Anthropic, `tpm` is the input limit unless `input_tpm` is given. */
  limits?: SimulatedLimits;
  burst_seconds?: number;
  /** Read on every call, so a test can change the list while the server runs. */
  faults?: InjectedFault[];
  /** The length of every response, unless `max_tokens` is lower. Default 20. */
  output_tokens?: number;
  /** Until the first byte. Default 0. */
  latency_ms?: number;
  /** Default 0. */
  ms_per_token?: number;
  /** Default true. If false, responses have no rate-limit headers except retry-after. */
  limit_headers?: boolean;
  seed?: number;
}

/** The simulator's own counts. Invalid requests are not calls. */
export interface SimulatorStats {
  calls: number;
  succeeded: number;
  throttled: number;
  /** Server errors, interrupted responses and client disconnects. */
  errors: number;
  classes: Partial<Record<ThrottleClass, number>>;
  /** Of the calls that succeeded. */
  input_tokens: number;
  output_tokens: number;
  /** Retries sent before their retry-after had elapsed. */
  early_retries: number;
}

const MAX_POOLS = 1000;

export function sendJson(response: ServerResponse, status: number, body: object, headers: SimulatedHeaders = {}): void {
  response.writeHead(status, { ...headers, "content-type": "application/json" }).end(JSON.stringify(body));
}

/** Serves model calls in real time, and counts them. */
export class SimulatedProviderApi {
  private readonly pools = new Map<string, SimulatedPool>();
  private readonly random: SeededRandom;
  // Ids differ from run to run, or Loadline would take a restarted simulator's calls for duplicates.
  private readonly ids = new SeededRandom(Math.random() * 2 ** 32);
  private readonly earlyRetries = new EarlyRetryCounter();
  private readonly counts = { calls: 0, succeeded: 0, throttled: 0, errors: 0, input_tokens: 0, output_tokens: 0 };
  private readonly classes: SimulatorStats["classes"] = {};
  private readonly options: SimulatedProviderOptions;

  constructor(options: SimulatedProviderOptions) {
    this.options = options;
    this.random = new SeededRandom(options.seed ?? 1);
  }

  getStats(): SimulatorStats {
    return { ...this.counts, classes: { ...this.classes }, early_retries: this.earlyRetries.count };
  }

  async handleCall(endpoint: ModelEndpoint, { headers }: IncomingMessage, body: string, response: ServerResponse) {
    const request = parseModelRequest(endpoint, body);
    const pool = this.getPool(endpoint.provider, getBaseModel(request.model));
    const length = endpoint.api === "embeddings" ? 0 : (this.options.output_tokens ?? 20);
    const tokens = Math.min(length, request.max_tokens ?? length);
    const call = {
      input_tokens: request.input_tokens,
      output_tokens: tokens * request.count,
      max_tokens: request.max_tokens && request.max_tokens * request.count,
    };
    const now = Date.now();
    const key = headers.authorization ?? headers["x-api-key"] ?? headers["api-key"];
    const caller = createHash("sha256").update(`${key} ${endpoint.provider} ${body}`).digest("base64");
    const retryCount = Number(headers["x-stainless-retry-count"]) || 0;
    this.earlyRetries.recordArrival(caller, retryCount, now);
    this.counts.calls++;

    const admission = pool.admitCall(call, now);
    const providerResponse = buildProviderResponse(pool.spec, admission, this.ids, this.options.limit_headers);
    if (admission.rejection) {
      const retryAfterMs = getRetryAfterMs(endpoint.provider, admission);
      if (retryAfterMs !== null) this.earlyRetries.recordRetryAfter(caller, retryCount, now, retryAfterMs);
      this.countRejection(admission.rejection.reason);
      return sendJson(response, providerResponse.status, providerResponse.error ?? {}, providerResponse.headers);
    }

    const completion = buildCompletionResponse(endpoint.api, request, tokens, this.ids.nextHex(24), now);
    const error = admission.interrupted ? getDialect(endpoint.provider).streamError : null;
    const generationMs = tokens * (this.options.ms_per_token ?? 0);
    await sleepIfPositive((this.options.latency_ms ?? 0) + (request.stream ? 0 : generationMs));
    if (request.stream)
      await streamCompletion(response, completion, providerResponse.headers, generationMs, error !== null);

    // Counted before the last byte is sent, so the stats include every response that a caller has received.
    pool.finishCall(call, Date.now());
    if (error || response.destroyed) this.counts.errors++;
    else {
      this.counts.succeeded++;
      this.counts.input_tokens += call.input_tokens;
      this.counts.output_tokens += call.output_tokens;
    }
    if (request.stream) response.end(error ? completion.formatErrorFrame(error) : completion.closing.join(""));
    else if (error) response.destroy();
    else sendJson(response, 200, completion.body, providerResponse.headers);
  }

  private countRejection(reason: ThrottleClass | "server_error"): void {
    if (reason === "server_error") this.counts.errors++;
    else {
      this.counts.throttled++;
      this.classes[reason] = (this.classes[reason] ?? 0) + 1;
    }
  }

  private getPool(provider: string, model: string): SimulatedPool {
    const name = `${provider}/${model}`;
    const existing = this.pools.get(name);
    if (existing) return existing;
    if (this.pools.size >= MAX_POOLS) throw new UserError(`The simulator serves at most ${MAX_POOLS} models.`);

    const { limits: configuredLimits = {}, burst_seconds, faults } = this.options;
    const { tpm, input_tpm, output_tpm, ...shared } = configuredLimits;
    const limits =
      provider === "anthropic" ? { ...shared, input_tpm: input_tpm ?? tpm, output_tpm } : { ...shared, tpm };
    const pool = new SimulatedPool({ provider, model, limits, burst_seconds, faults }, this.random);
    this.pools.set(name, pool);
    return pool;
  }
}

const sleepIfPositive = (ms: number) => (ms > 0 ? sleep(ms, undefined, { ref: false }) : undefined);

async function streamCompletion(
  response: ServerResponse,
  completion: CompletionResponse,
  headers: SimulatedHeaders,
  generationMs: number,
  interrupted: boolean,
) {
  response.writeHead(200, { ...headers, "content-type": "text/event-stream", "cache-control": "no-cache" });
  response.write(completion.opening.join(""));
  for (const delta of completion.deltas.slice(0, interrupted ? Math.ceil(completion.deltas.length / 2) : undefined)) {
    if (response.destroyed) return;
    response.write(delta);
    await sleepIfPositive(generationMs / completion.deltas.length);
  }
}
