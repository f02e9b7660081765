import { Command } from "commander";
import {
  COMMAND_LINE_ACTOR,
  createPasswordLink,
  createUser,
  formatObjectName,
  invitationSchema,
  listUsers,
  recordAudit,
} from "#lib/auth/index.ts";
import { validateInput } from "#lib/util/index.ts";
import { getBaseUrl, readConfig } from "#server/config.ts";
import { openServices } from "#server/open-services.ts";
import type { Services } from "#server/services.ts";
import { parseCommaList, printRows } from "./terminal.ts";

async function printLink(
  services: Services,
  action: string,
  details: { email: string },
  after?: object,
): Promise<void> {
  const { link } = await createPasswordLink(services.db, details.email, getBaseUrl(services.config), Date.now());
  const object = formatObjectName("user", details.email);
  await recordAudit(services, { actor: COMMAND_LINE_ACTOR, action, object, after, details }, Date.now());
  console.log(link);
}

async function loadUsers() {
  await using services = await openServices(readConfig(process.env));
  return await listUsers(services.db);
}

export const usersCommand = new Command("users").description("list and invite users, and reset passwords");

usersCommand
  .command("list")
  .description("list the users")
  .option("--json", "print JSON")
  .action(async ({ json }: { json?: boolean }) => {
    const users = await loadUsers();
    if (json) console.log(JSON.stringify({ users }));
    else printRows(users, ["email", "role", "tenants", "last_login_at"]);
  });

usersCommand
  .command("invite <email>")
  .description("add a user and print their one-time link")
  .option("--role <role>", "admin, editor or viewer", "viewer")
  .option("--tenants <list>", "restrict a viewer to these tenants", parseCommaList)
  .action(async (email: string, options: { role: string; tenants?: string[] }) => {
    const invitation = validateInput(invitationSchema, { email, ...options });
    await using services = await openServices(readConfig(process.env));
    await printLink(services, "Invite a user", invitation, await createUser(services.db.orm, invitation));
  });

usersCommand
  .command("reset <email>")
  .description("print a one-time link that sets a new password")
  .action(async (email: string) => {
    await using services = await openServices(readConfig(process.env));
    await printLink(services, "Make a link that sets a user's password", { email });
  });
