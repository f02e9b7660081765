// The entry point of a read worker, bundled as dist/read-worker.js. Each worker has its own connections and caches.
import { constants, getPriority, setPriority } from "node:os";
import { parentPort, workerData } from "node:worker_threads";
import { connectDatabase } from "#db/connect.ts";
import { openStore, type Store, syncStore } from "#lib/query/index.ts";
import { createSettingsStore } from "#lib/settings/index.ts";
import { createLazyLoader, createLogger, formatCount, UserError } from "#lib/util/index.ts";
import { toUserError } from "../http.ts";
import { type ReadOutcome, type ReadRequest, type ReadWorkerOptions, runReadTask } from "./tasks.ts";

/** Aggregated values are in typed arrays, which the worker's heap limit does not cover. */
const MAX_VALUES = 10_000_000;

const { databaseUrl, logLevel } = workerData as ReadWorkerOptions;
const log = createLogger(logLevel);
const db = connectDatabase(databaseUrl);
const settings = createSettingsStore(db);

function checkReadSize(_byteCount: number, valueCount: number): void {
  if (valueCount <= MAX_VALUES) return;
  throw new UserError(
    `This read needs more than ${formatCount(MAX_VALUES, "value")} in memory. Use fewer metrics, a filter, a longer step or a shorter range.`,
  );
}

const loadStore = createLazyLoader(
  async (): Promise<Store> => ({ ...(await openStore(db.sql, settings, Date.now())), checkReadSize }),
);

async function handleRead(request: ReadRequest): Promise<ReadOutcome> {
  try {
    const store = await loadStore();
    settings.invalidateCache();
    await syncStore(store, request.now);
    return { result: await runReadTask(store, request) };
  } catch (error) {
    const { message, code, status } = toUserError(error, log);
    return { error: { message, code, status } };
  }
}

// Only Linux applies a priority to the calling thread alone.
if (process.platform === "linux") setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
parentPort?.on("message", async (request: ReadRequest) => parentPort?.postMessage(await handleRead(request)));
