import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Sql } from "postgres";
import { createCluster, getClusterPaths, selectInstallation } from "#db/cluster/data-directory.ts";
import { startCluster, stopCluster } from "#db/cluster/postmaster.ts";

/** Starts a temporary cluster that is deleted with `stack`, and returns its URL. */
export async function startTemporaryCluster(
  stack: AsyncDisposableStack,
  { citus, durable }: { citus: boolean; durable: boolean },
): Promise<string> {
  const dataDir = mkdtempSync(join(tmpdir(), "loadline-cluster-"));
  stack.defer(async () => {
    await stopCluster(dataDir);
    rmSync(dataDir, { recursive: true, force: true });
  });
  await createCluster(dataDir, selectInstallation(dataDir), durable);
  if (citus) {
    const { cluster } = getClusterPaths(dataDir);
    appendFileSync(join(cluster, "postgresql.conf"), "shared_preload_libraries = citus\ncitus.node_conninfo = ''\n");
    // The nodes connect to each other without a password.
    writeFileSync(join(cluster, "pg_hba.conf"), "host all all 127.0.0.1/32 trust\n");
  }
  return startCluster(dataDir, { durable });
}

/** Starts a coordinator and two workers. PostgreSQL must have the Citus extension installed. */
export async function startCitusNodes(stack: AsyncDisposableStack, durable: boolean) {
  const startNode = () => startTemporaryCluster(stack, { citus: true, durable });
  return {
    coordinatorUrl: await startNode(),
    workerHosts: [await startNode(), await startNode()].map((url) => new URL(url).host),
  };
}

/** Forms a Citus cluster in the database of `sql`. `hosts` are `host:port`, with the coordinator first. */
export async function registerCitusNodes(sql: Sql, hosts: readonly string[]): Promise<void> {
  for (const [index, [hostname = "", port = ""]] of hosts.map((host) => host.split(":")).entries())
    await sql`select ${sql(index === 0 ? "citus_set_coordinator_host" : "citus_add_node")}(${hostname}, ${port})`;
}
