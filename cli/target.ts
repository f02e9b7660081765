import { readConfig } from "#server/config.ts";
import { openServices } from "#server/open-services.ts";
import type { Services } from "#server/services.ts";
import { type ApiClient, selectApiClient } from "./api-client.ts";

export const TARGET_HELP =
  "\nWith an API key in LOADLINE_KEY, this calls the Loadline at --url or LOADLINE_URL.\nWithout one it works on this machine's database, as `loadline serve` does.";
export const URL_OPTION = ["--url <url>", "the Loadline to call, with the key in LOADLINE_KEY"] as const;

/** Returns a function that runs `callback` over HTTP if `url` or LOADLINE_KEY is set, and otherwise on the database. */
export const createTargetRunner =
  <Target>(createHttpTarget: (client: ApiClient) => Target, createDatabaseTarget: (services: Services) => Target) =>
  async <Result>(
    url: string | undefined,
    callback: (target: Target, targetName: string) => Promise<Result>,
  ): Promise<Result> => {
    const client = selectApiClient(url, "the read scope, or admin to apply");
    if (client) return callback(createHttpTarget(client), client.url);
    await using services = await openServices(readConfig(process.env));
    const { databaseUrl, dataDir } = services.config;
    return await callback(createDatabaseTarget(services), `the database in ${databaseUrl ? "DATABASE_URL" : dataDir}`);
  };
