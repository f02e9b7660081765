import assert from "node:assert/strict";
import type { Database } from "#db/connect.ts";
import { createLogger } from "#lib/util/logger.ts";
import { buildPagesIfStale } from "#scripts/build.ts";
import { readConfig } from "#server/config.ts";
import { backgroundJobs } from "#server/jobs.ts";
import { startJobs } from "#server/run-jobs.ts";
import { startServer } from "#server/server.ts";
import { createServices } from "#server/services.ts";
import { ADMIN_KEY, createApiClient, SECRET } from "./api.ts";
import { createTestDatabase } from "./database.ts";
import { findLeakedSessionState } from "./session-state.ts";

export interface TestServerOptions {
  env?: Record<string, string>;
  /** Whether the background jobs run. */
  jobs?: boolean;
  /** Build the pages first, if they are stale. */
  pages?: boolean;
  /** A migrated database to serve, which `close` drops. */
  db?: Database;
}

/** The API in this process, on a free port and a database of its own. */
export async function startTestServer(options: TestServerOptions = {}) {
  if (options.pages) await buildPagesIfStale();
  const db = options.db ?? (await createTestDatabase());
  const config = readConfig({
    PORT: "0",
    LOADLINE_ADMIN_KEY: ADMIN_KEY,
    LOADLINE_SECRET: SECRET,
    LOADLINE_LOG_LEVEL: "error",
    ...options.env,
  });
  const services = await createServices(config, db, createLogger(config.logLevel));
  const server = await startServer(services);
  const running = options.jobs ? await startJobs(services, backgroundJobs) : undefined;
  return {
    ...createApiClient(`http://127.0.0.1:${config.port}`),
    services,
    db,
    async close() {
      await server.close();
      await running?.stop();
      await services.close();
      const sessionState = await findLeakedSessionState(db);
      await db.close();
      assert.deepEqual(sessionState, [], "Session state does not work through a pooler in transaction mode");
    },
  };
}

export type TestServer = Awaited<ReturnType<typeof startTestServer>>;
