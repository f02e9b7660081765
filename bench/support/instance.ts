import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startCluster } from "#db/cluster/postmaster.ts";
import { createPool } from "#db/connect.ts";
import { MINUTE } from "#lib/util/time.ts";
import { bundleIfStale } from "#scripts/build.ts";
import { SECRET } from "#test/support/api.ts";
import { startLoadline } from "#test/support/process.ts";
import { createHttpPool } from "./connections.ts";

export type BenchmarkInstance = Awaited<ReturnType<typeof startInstance>>;

/** Starts `loadline serve` with default settings, on a private cluster unless `environment` has `DATABASE_URL`.
 *  Data is deleted unless `persistentDirectory` is set. */
export async function startInstance(persistentDirectory?: string, environment: Record<string, string> = {}) {
  await bundleIfStale();
  const dataDir = persistentDirectory ?? mkdtempSync(join(tmpdir(), "loadline-bench-"));
  const loadline = await startLoadline({ ...environment, LOADLINE_DATA_DIR: dataDir, LOADLINE_SECRET: SECRET });
  const databaseUrl = environment.DATABASE_URL ?? (await startCluster(dataDir));
  const sql = createPool(databaseUrl);
  const { send, close } = createHttpPool(loadline.url);

  /** Returns a memory field of the server's process status, or NaN on platforms other than Linux. */
  function readStatusBytes(field: "VmRSS" | "VmHWM"): number {
    if (process.platform !== "linux") return Number.NaN;
    const status = readFileSync(`/proc/${loadline.child.pid}/status`, "utf8");
    return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) * 1024;
  }

  return {
    ...loadline,
    databaseUrl,
    sql,
    send,
    query: async (query: object) => JSON.parse(await send("/api/v1/query", JSON.stringify(query))),
    /** Waits until every bucket of up to `maxGrain` minutes that had ended by now has its coarser rollups. */
    async waitForRollups(maxGrain = 1440): Promise<void> {
      const minute = Math.floor(Date.now() / MINUTE);
      while (
        (await sql`select from stale_buckets where grain <= ${maxGrain} and bucket + grain <= ${minute} limit 1`)
          .length > 0
      )
        await sleep(50);
    },
    readMemoryBytes: () => readStatusBytes("VmRSS"),
    readPeakMemoryBytes: () => readStatusBytes("VmHWM"),
    async stop(): Promise<void> {
      await Promise.all([close(), sql.end()]);
      await loadline.stop();
      if (!persistentDirectory) rmSync(dataDir, { recursive: true, force: true });
    },
  };
}

export async function withInstance<Result>(
  callback: (instance: BenchmarkInstance) => Promise<Result>,
  persistentDirectory?: string,
  environment?: Record<string, string>,
) {
  const instance = await startInstance(persistentDirectory, environment);
  try {
    return await callback(instance);
  } finally {
    await instance.stop();
  }
}
