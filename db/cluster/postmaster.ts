import type { ChildProcess } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createPool } from "../connect.ts";
import { DatabaseSetupError } from "../errors.ts";
import { createCluster, getClusterPaths, readLogTail, selectInstallation } from "./data-directory.ts";
import { findFreePort } from "./free-port.ts";
import { spawnAsDirectoryOwner } from "./programs.ts";
import { buildClusterSettings } from "./settings.ts";

/** A killed cluster's backends hold its shared memory briefly, and a new postmaster fails to start until they exit. */
const START_RETRY_TIMEOUT_MS = 10_000;
const STOP_TIMEOUT_MS = 60_000;

export interface ClusterOptions {
  /** The port to restart on, so that open pools reconnect. */
  port?: number;
  /** `false` disables fsync, for temporary clusters. */
  durable?: boolean;
}

/** Parses postmaster.pid. The file remains after a cluster is killed, so the result may be stale. */
export function readPostmaster(dataDir: string): { pid: number; port: number; ready: boolean } | undefined {
  try {
    const lines = readFileSync(getClusterPaths(dataDir).pid, "utf8").split("\n");
    return { pid: Number(lines[0]), port: Number(lines[3]), ready: lines[7]?.trim() === "ready" };
  } catch {
    return undefined;
  }
}

/**
 * PostgreSQL does not start while any process has the pid in its lock file. In a restarted container that may be
 * another program, or the killed server itself, which nothing has reaped.
 */
function removeStaleLock(dataDir: string): void {
  const statPath = `/proc/${readPostmaster(dataDir)?.pid}/stat`;
  try {
    if (!/^\d+ \(postgres\) [^Z]/.test(readFileSync(statPath, "utf8"))) rmSync(getClusterPaths(dataDir).pid);
  } catch {
    // No such process, or no /proc: PostgreSQL validates the lock file itself.
  }
}

async function probeCluster(dataDir: string): Promise<string | undefined> {
  const postmaster = readPostmaster(dataDir);
  if (!postmaster?.ready) return undefined;
  const password = readFileSync(getClusterPaths(dataDir).password, "utf8");
  const url = `postgres://loadline:${password}@127.0.0.1:${postmaster.port}/postgres?sslmode=disable`;
  const probe = createPool(url, { max: 1, query_timeout: 5 });
  try {
    await probe`select 1`;
    return url;
  } catch {
    return undefined;
  } finally {
    await probe.end({ timeout: 0 });
  }
}

/** Returns the URL of the cluster in `dataDir`, after creating, starting or recovering it as needed. */
export async function startCluster(dataDir: string, { port, durable = true }: ClusterOptions = {}): Promise<string> {
  const runningUrl = await probeCluster(dataDir);
  if (runningUrl) return runningUrl;
  const paths = getClusterPaths(dataDir);
  const installation = selectInstallation(dataDir);
  if (!existsSync(paths.version)) await createCluster(dataDir, installation, durable);

  async function spawnPostmaster(): Promise<ChildProcess> {
    removeStaleLock(dataDir);
    const settings = {
      ...buildClusterSettings(dataDir),
      ...(!durable && { fsync: "off", shared_buffers: "128MB" }),
      port: port ?? (await findFreePort()),
    };
    const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
    const child = spawnAsDirectoryOwner(
      paths.cluster,
      join(installation.binDirectory, "postgres"),
      (path) => ["-D", path, ...flags],
      paths.log,
    );
    child.unref();
    return child;
  }

  const deadline = performance.now() + START_RETRY_TIMEOUT_MS;
  let child = await spawnPostmaster();
  for (;;) {
    await sleep(20);
    const url = await probeCluster(dataDir);
    if (url) return url;
    // Crash recovery has no timeout.
    if (child.exitCode === null && child.signalCode === null) continue;
    if (performance.now() > deadline) {
      throw new DatabaseSetupError(`PostgreSQL could not start in ${dataDir}:\n${readLogTail(dataDir)}`);
    }
    await sleep(200);
    child = await spawnPostmaster();
  }
}

/** Stops the cluster in `dataDir` cleanly, if it is running. */
export async function stopCluster(dataDir: string): Promise<void> {
  // Signal only a cluster that accepts connections: the pid in a stale lock file may have been reused.
  const pid = (await probeCluster(dataDir)) && readPostmaster(dataDir)?.pid;
  if (!pid) return;
  process.kill(pid, "SIGINT");
  const deadline = performance.now() + STOP_TIMEOUT_MS;
  while (readPostmaster(dataDir)?.pid === pid && performance.now() < deadline) await sleep(20);
}
