import { UnavailableError } from "#lib/util/index.ts";

/** Senders time out before the pool's `query_timeout`, which also does not cover a COPY. */
const DEADLINE_MS = 20_000;

/** Rejects after `DEADLINE_MS`. `transaction` may still commit afterwards, so it must be idempotent. */
export function enforceDeadline<Result>(transaction: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(new UnavailableError(`The database transaction timed out after ${DEADLINE_MS} ms.`)),
      DEADLINE_MS,
    );
    transaction.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
