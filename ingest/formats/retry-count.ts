import { toNumber } from "../core/fields.ts";
import { MAX_ATTEMPTS } from "../core/limits.ts";

export const RETRY_COUNT_HEADER = "x-stainless-retry-count";

/**
 * Maps the logged value of `RETRY_COUNT_HEADER` to the fields of a record whose request id, if it has one, does not
 * span the SDK's retries. Returns `undefined` if `value` is not a retry count.
 */
export function mapRetryCount(value: unknown, failed: boolean) {
  const count = toNumber(Array.isArray(value) ? value[0] : value);
  if (count === undefined || !Number.isInteger(count) || count < 0) return undefined;
  return { sdk_retry_count: Math.min(count, MAX_ATTEMPTS), unlinked: failed || count > 0 };
}
