import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { createPool, QUERY_TIMEOUT_SECONDS } from "../connect.ts";
import { DatabaseSetupError } from "../errors.ts";
import { LOCKS } from "../locks.ts";
import { startCluster, stopCluster } from "./postmaster.ts";

const SUPERVISION_INTERVAL_MS = 1000;

export interface PrivateCluster {
  url: string;
  /** Stops the cluster, unless another Loadline command is still using it. */
  release(): Promise<void>;
}

/**
 * Joins the cluster in `dataDir`, starting it if need be, and restarts it whenever it dies.
 * Clients hold a shared advisory lock, which PostgreSQL releases when their process exits, so it is never stale.
 * `exclusive` is for the server: commands may run beside it, but not a second server.
 */
export async function joinPrivateCluster(dataDir: string, exclusive: boolean, log: Logger): Promise<PrivateCluster> {
  const url = await startCluster(dataDir);
  const session = createPool(url, { max: 1, max_lifetime: null, query_timeout: QUERY_TIMEOUT_SECONDS });

  async function acquireLocks(): Promise<boolean> {
    const [row] = await session<{ admitted: boolean }[]>`
      select pg_advisory_lock_shared(${LOCKS.clusterUser}),
        case when ${exclusive}::boolean then pg_try_advisory_lock(${LOCKS.clusterServer}) else true end as admitted`;
    return row?.admitted ?? false;
  }

  if (!(await acquireLocks())) {
    await session.end();
    throw new DatabaseSetupError(
      `Loadline is already running on ${dataDir}. Stop it, or set another LOADLINE_DATA_DIR.`,
    );
  }

  const abortController = new AbortController();
  async function superviseCluster() {
    while (await sleep(SUPERVISION_INTERVAL_MS, true, { signal: abortController.signal }).catch(() => false)) {
      await acquireLocks()
        .catch(() => {
          log.warn("The private PostgreSQL cluster is unreachable; restarting it");
          return startCluster(dataDir, { port: Number(new URL(url).port) });
        })
        .catch((err) => log.error({ err }, "The private PostgreSQL cluster did not start"));
    }
  }
  const supervisor = superviseCluster();

  return {
    url,
    async release() {
      abortController.abort();
      await supervisor;
      const [row] = await session<{ alone: boolean }[]>`
        select pg_try_advisory_lock(${LOCKS.clusterUser}) as alone`.catch(() => []);
      if (row?.alone) await stopCluster(dataDir);
      await session.end({ timeout: 0 });
    },
  };
}
