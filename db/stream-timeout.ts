import { QUERY_TIMEOUT_SECONDS } from "./connect.ts";

/**
 * Runs `waitForResult`, and cancels `query` if that takes longer than `timeoutMs`: the driver's `query_timeout` covers
 * neither COPY nor cursors. The driver closes the connection if the server does not answer the cancel request either.
 */
export async function runWithStreamTimeout<Result>(
  query: { cancel(): unknown },
  waitForResult: () => Promise<Result>,
  timeoutMs = QUERY_TIMEOUT_SECONDS * 1000,
): Promise<Result> {
  let hasTimedOut = false;
  const timer = setTimeout(() => {
    hasTimedOut = true;
    Promise.resolve(query.cancel()).catch(() => {});
  }, timeoutMs);
  try {
    return await waitForResult();
  } catch (cause) {
    if (!hasTimedOut) throw cause;
    throw Object.assign(new Error(`The query did not finish within ${timeoutMs} ms`, { cause }), {
      code: "QUERY_TIMEOUT",
    });
  } finally {
    clearTimeout(timer);
  }
}

/** Yields the rows of `query` in batches of `batchSize`, with a timeout on each fetch. */
export async function* readCursor<Rows>(
  query: { cancel(): unknown; cursor(batchSize: number): AsyncIterable<Rows> },
  batchSize: number,
): AsyncGenerator<Rows> {
  const batches = query.cursor(batchSize)[Symbol.asyncIterator]();
  try {
    for (;;) {
      const batch = await runWithStreamTimeout(query, () => batches.next());
      if (batch.done) return;
      yield batch.value;
    }
  } finally {
    await batches.return?.();
  }
}
