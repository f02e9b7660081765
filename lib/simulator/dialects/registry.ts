import { ceilTo, SECOND } from "#lib/util/index.ts";
import type { AdmissionResult, PoolSpec } from "../engine/types.ts";
import type { SeededRandom } from "../random.ts";
import { anthropicDialect } from "./anthropic.ts";
import { azureDialect } from "./azure.ts";
import { openaiDialect } from "./openai.ts";
import type { ProviderDialect, SimulatedHeaders } from "./types.ts";

const DIALECTS = new Map(Object.entries({ openai: openaiDialect, azure: azureDialect, anthropic: anthropicDialect }));

/** For other providers: OpenAI's errors, without rate-limit headers. */
const fallbackDialect: ProviderDialect = { ...openaiDialect, buildLimitHeaders: () => ({}) };

export const getDialect = (provider: string) => DIALECTS.get(provider) ?? fallbackDialect;

/** Returns the retry-after of a rejection, rounded up to the provider's resolution. */
export function getRetryAfterMs(provider: string, { rejection }: AdmissionResult): number | null {
  return rejection?.wait_ms ? ceilTo(rejection.wait_ms, getDialect(provider).retryAfterResolutionMs) : null;
}

export interface SimulatedResponse {
  status: number;
  headers: SimulatedHeaders;
  error: object | null;
}

/** Renders `admission` as the status, headers and error body of the pool's provider. */
export function buildProviderResponse(
  pool: PoolSpec,
  admission: AdmissionResult,
  random: SeededRandom,
  hasLimitHeaders = true,
): SimulatedResponse {
  const dialect = getDialect(pool.provider);
  const headers = hasLimitHeaders ? dialect.buildLimitHeaders(admission) : {};
  headers[dialect.requestIdHeader] = dialect.formatRequestId(random.nextHex(32));
  if (!admission.rejection) return { status: 200, headers, error: null };

  const retryAfterMs = getRetryAfterMs(pool.provider, admission);
  if (retryAfterMs !== null) {
    headers["retry-after"] = String(Math.ceil(retryAfterMs / SECOND));
    if (dialect.retryAfterResolutionMs < SECOND) headers["retry-after-ms"] = String(retryAfterMs);
  }
  const { status, body } = dialect.buildErrorResponse(admission.rejection, pool);
  return { status, headers, error: body };
}
