import { appendFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { listDaysToPack } from "#lib/storage/maintenance/packing.ts";
import { splitIntoBatches } from "#lib/util/collections.ts";
import { DAY, floorTo, MINUTE, SECOND } from "#lib/util/time.ts";
import { toClickHouseCsv } from "./clickhouse.ts";
import { type BenchmarkInstance, withInstance } from "./instance.ts";
import { runConcurrently } from "./measure.ts";
import { generateAttempts, toNdjson } from "./workload.ts";

export interface BenchmarkHistory {
  instance: BenchmarkInstance;
  attempts: number;
  tenants: number;
  labels: boolean;
  /** Where its 30 days end. */
  to: number;
  directory: string;
  /** The same attempts, for ClickHouse. */
  csv: string;
}

async function loadHistory({ instance, attempts, tenants, labels, to, csv }: BenchmarkHistory): Promise<void> {
  console.error(`Loading ${attempts.toLocaleString("en")} attempts of ${tenants} tenants...`);
  const batches = splitIntoBatches(
    generateAttempts({ attempts, tenants, labels, from: to - 30 * DAY, to, seed: 30 }),
    2500,
  );
  await runConcurrently(batches, 4, (batch) => {
    appendFileSync(csv, toClickHouseCsv(batch));
    return instance.send("/api/v1/ingest", toNdjson(batch));
  });
  await instance.waitForRollups();
  await instance.sql`vacuum analyze`;
}

/** A Loadline with 30 days of the workload, loaded through ingest. In BENCH_DIR, it is kept for the next run. */
export async function withHistory<Result>(
  { attempts, tenants = 500, labels = false }: { attempts: number; tenants?: number; labels?: boolean },
  callback: (history: BenchmarkHistory) => Promise<Result>,
): Promise<Result> {
  const parent = process.env.BENCH_DIR ?? mkdtempSync(join(tmpdir(), "loadline-history-"));
  const directory = join(parent, `${attempts}-${tenants}${labels ? "-labels" : ""}`);
  const markerFile = join(directory, "loaded-to");
  const loaded = existsSync(markerFile);
  if (!loaded) rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  const to = loaded ? Number(readFileSync(markerFile, "utf8")) : floorTo(Date.now(), MINUTE);
  try {
    return await withInstance(
      async (instance) => {
        const history = { instance, attempts, tenants, labels, to, directory, csv: join(directory, "attempts.csv") };
        if (!loaded) await loadHistory(history);
        while ((await listDaysToPack(instance, Date.now())).length > 0) await sleep(SECOND);
        writeFileSync(markerFile, String(to));
        return callback(history);
      },
      join(directory, "data"),
    );
  } finally {
    if (!process.env.BENCH_DIR) rmSync(parent, { recursive: true, force: true });
  }
}
