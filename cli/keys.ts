import { Command } from "commander";
import {
  COMMAND_LINE_ACTOR,
  createKey,
  formatObjectName,
  keyIdSchema,
  listKeys,
  newKeySchema,
  recordAudit,
  revokeKey,
} from "#lib/auth/index.ts";
import { parseLabelPairs } from "#lib/model/index.ts";
import { UserError, validateInput } from "#lib/util/index.ts";
import { readConfig } from "#server/config.ts";
import { openServices } from "#server/open-services.ts";
import { parseCommaList, printRows } from "./terminal.ts";

interface CreateOptions {
  name?: string;
  scopes?: string[];
  tenants?: string[];
  labels?: string[];
  json?: boolean;
}

async function loadKeys() {
  await using services = await openServices(readConfig(process.env));
  return await listKeys(services.db);
}

export const keysCommand = new Command("keys").description("create, list and revoke API keys");

keysCommand
  .command("create [name]")
  .description("create a key and print it; it cannot be shown again")
  .option("--name <name>", "the same as the argument")
  .option("--scopes <list>", "any of ingest, read and admin, with commas between (default: ingest)", parseCommaList)
  .option("--tenants <list>", "restrict the key to these tenants", parseCommaList)
  .option("--labels <list>", "default labels of the key's records, as in environment=prod,service=api", parseCommaList)
  .option("--json", "print the key and its details as JSON")
  .action(
    async (
      argument: string | undefined,
      { json, name = argument, scopes = ["ingest"], tenants, labels }: CreateOptions,
    ) => {
      if (name === undefined) throw new UserError("Name the key, as in: loadline keys create gateway");
      const details = validateInput(newKeySchema, { name, scopes, tenants, labels: labels && parseLabelPairs(labels) });
      await using services = await openServices(readConfig(process.env));
      const createdKey = await createKey(services.db, details);
      const { key: _, ...after } = createdKey;
      const change = { object: formatObjectName("key", after.name), after, details };
      await recordAudit(services, { actor: COMMAND_LINE_ACTOR, action: "Create an API key", ...change }, Date.now());
      console.log(json ? JSON.stringify(createdKey) : createdKey.key);
    },
  );

keysCommand
  .command("list")
  .description("list the keys")
  .option("--json", "print JSON")
  .action(async ({ json }: { json?: boolean }) => {
    const keys = await loadKeys();
    if (json) console.log(JSON.stringify({ keys }));
    else printRows(keys, ["id", "name", "prefix", "scopes", "tenants", "last_used_at", "revoked_at"]);
  });

keysCommand
  .command("revoke <id>")
  .description("revoke a key")
  .action(async (argument: string) => {
    const id = validateInput(keyIdSchema, argument);
    await using services = await openServices(readConfig(process.env));
    const after = await revokeKey(services.db, id, Date.now());
    const change = {
      object: formatObjectName("key", after.name),
      before: { ...after, revoked_at: null },
      after,
      details: { id },
    };
    await recordAudit(services, { actor: COMMAND_LINE_ACTOR, action: "Revoke an API key", ...change }, Date.now());
  });
