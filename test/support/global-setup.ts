import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { stopCluster } from "#db/cluster/postmaster.ts";
import { bundleIfStale } from "#scripts/build.ts";

/** The first test file that needs a database starts the cluster, so tests of pure code never wait for one. */
export default async function setUpCluster(project: TestProject) {
  const clusterDir = mkdtempSync(join(tmpdir(), "loadline-test-"));
  project.provide("clusterDir", clusterDir);
  await bundleIfStale();
  return async () => {
    await stopCluster(clusterDir);
    rmSync(clusterDir, { recursive: true, force: true });
  };
}
