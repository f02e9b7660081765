import { Command } from "commander";
import { createSetupLink } from "#lib/auth/index.ts";
import { getBaseUrl, readConfig } from "#server/config.ts";
import { limitHeapGrowth } from "#server/heap-growth.ts";
import { backgroundJobs } from "#server/jobs.ts";
import { openServices } from "#server/open-services.ts";
import { startJobs } from "#server/run-jobs.ts";
import { startServer } from "#server/server.ts";
import type { Services } from "#server/services.ts";
import { waitForStopSignal } from "./stop-signal.ts";

const ENVIRONMENT_HELP = `
Environment (docs/operating.md has the rest):
  DATABASE_URL        PostgreSQL 15 or newer; without it, Loadline runs its own
  LOADLINE_DATA_DIR   where that one keeps its data (default: ~/.local/share/loadline)
  LOADLINE_URL        the address that people reach Loadline at
  LOADLINE_SECRET     encrypts stored secrets; required with DATABASE_URL
  LOADLINE_ADMIN_KEY  an API key with every scope, of at least 16 characters`;

async function serveUntil(stopped: Promise<string>, services: Services): Promise<void> {
  const server = await startServer(services);
  const runningJobs = await startJobs(services, backgroundJobs);
  try {
    const url = getBaseUrl(services.config);
    const setup = await createSetupLink(services.db, url, Date.now());
    const invitation = setup ? `\nCreate the first admin with this one-time link:\n\n  ${setup.link}\n` : "";
    console.log(`Loadline is running at ${url}${invitation}`);
    services.log.info({ signal: await stopped }, "Finishing the work in progress");
  } finally {
    await server.close();
    await runningJobs.stop();
  }
}

export const serveCommand = new Command("serve")
  .description("run the server (the default)")
  .option("--port <number>", "the port to listen on (default: PORT, or 4290)")
  .option("--host <address>", "the address to listen on (default: HOST, or 127.0.0.1)")
  .addHelpText("after", ENVIRONMENT_HELP)
  .action(async ({ port = process.env.PORT, host = process.env.HOST }: { port?: string; host?: string }) => {
    const config = readConfig({ ...process.env, PORT: port, HOST: host });
    limitHeapGrowth();
    const stopped = waitForStopSignal();
    await using services = await openServices(config, { exclusive: true });
    await serveUntil(stopped, services);
  });
