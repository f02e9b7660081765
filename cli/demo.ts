import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { startCluster, stopCluster } from "#db/cluster/postmaster.ts";
import { generateSecret } from "#lib/auth/index.ts";
import { type Config, readConfig } from "#server/config.ts";
import { createDemoAdmin } from "#server/demo/admin.ts";
import { prepareDemo } from "#server/demo/prepare.ts";
import { backgroundJobs } from "#server/jobs.ts";
import { openServices } from "#server/open-services.ts";
import { startJobs } from "#server/run-jobs.ts";
import { startServer } from "#server/server.ts";
import { waitForStopSignal } from "./stop-signal.ts";

/** The only variables that the demo reads. The others, above all DATABASE_URL, configure a real installation. */
const { PORT, HOST, LOADLINE_ADMIN_KEY, LOADLINE_LOG_LEVEL } = process.env;

async function serveDemo(config: Config, stopped: Promise<unknown>): Promise<void> {
  const abortController = new AbortController();
  stopped.then(() => abortController.abort());
  await using services = await openServices(config);
  // Fail on a port that is in use before the slow simulation starts.
  await (await startServer(services)).close();
  const [visitor, traffic] = await Promise.all([
    createDemoAdmin(services, Date.now()),
    prepareDemo(services, Date.now(), abortController.signal),
  ]);
  if (abortController.signal.aborted) return;
  const server = await startServer(services, [visitor.route]);
  const runningJobs = await startJobs(services, [...backgroundJobs, traffic]);
  console.log(`Loadline is running on made-up data. This link logs you in:\n\n  ${visitor.getLoginLink()}\n`);
  console.log("Ctrl-C stops the demo and deletes its database.");
  await stopped;
  await runningJobs.stop();
  await server.close();
}

async function runDemo(): Promise<void> {
  const config = readConfig({ PORT, HOST, LOADLINE_ADMIN_KEY, LOADLINE_LOG_LEVEL, LOADLINE_SECRET: generateSecret() });
  const stopped = waitForStopSignal();
  console.log("Simulating a week of traffic in a temporary database…");
  const dataDir = await mkdtemp(join(tmpdir(), "loadline-demo-"));
  try {
    await serveDemo({ ...config, dataDir, databaseUrl: await startCluster(dataDir, { durable: false }) }, stopped);
  } finally {
    await stopCluster(dataDir);
    await rm(dataDir, { recursive: true, force: true });
  }
}

export const demoCommand = new Command("demo")
  .description("run on a week of simulated traffic, in a temporary database")
  .action(runDemo);
