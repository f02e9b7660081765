import { WritableStream } from "node:stream/web";
import { prepareQuery, type Query } from "#lib/query/index.ts";
import type { ReadCaller, ReadPool } from "./pool.ts";
import { formatQueryResponse, type QueryFormat } from "./query-response.ts";

const CONTENT_TYPES = { json: "application/json; charset=utf-8", csv: "text/csv; charset=utf-8" };

/** Answers `query` on the event loop if it is small, and otherwise streams its response from a worker. */
export function sendQueryResponse(
  reads: ReadPool,
  caller: ReadCaller,
  query: Query,
  format: QueryFormat,
): Promise<void> {
  const { response, now } = caller;
  // Headers go out with the first write, so an error before that still gets its own status.
  response.setHeader("content-type", CONTENT_TYPES[format]).setHeader("cache-control", "no-store");

  async function streamFromWorker(): Promise<void> {
    const ended = Promise.withResolvers<void>();
    const sink = new WritableStream<string>({
      write: (chunk) => new Promise((resolve) => response.write(chunk, () => resolve())),
      close: ended.resolve,
    });
    await reads.runInWorker(caller, "writeQueryResponse", query, format, now, sink);
    await ended.promise;
    response.end();
  }

  return reads.tryInline(async (store) => {
    response.end([...formatQueryResponse(query, await prepareQuery(store, query, now), format)].join(""));
  }, streamFromWorker);
}
