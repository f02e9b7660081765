import type { AdmissionResult, CallRejection, PoolSpec } from "../engine/types.ts";

export type SimulatedHeaders = Record<string, string>;

export interface SimulatedErrorResponse {
  status: number;
  body: object;
}

/** One provider's headers and error bodies. */
export interface ProviderDialect {
  requestIdHeader: string;
  /** Shapes 32 hexadecimal digits into a request id. */
  formatRequestId(hex: string): string;
  buildLimitHeaders(admission: AdmissionResult): SimulatedHeaders;
  /** Retry-after is rounded up to a multiple of this. */
  retryAfterResolutionMs: 1 | 1000;
  buildErrorResponse(rejection: CallRejection, pool: PoolSpec): SimulatedErrorResponse;
  /** The event that ends a stream that broke. */
  streamError: object;
  buildInvalidRequestBody(message: string): object;
}
