import { Command } from "commander";
import { DatabaseSetupError } from "#db/errors.ts";
import { UserError } from "#lib/util/index.ts";
import manifest from "#package.json" with { type: "json" };
import { annotateCommand } from "./annotate.ts";
import { backupCommand, resetSecretCommand, restoreCommand } from "./backup.ts";
import { applyCommand, exportCommand } from "./configuration.ts";
import { demoCommand } from "./demo.ts";
import { importCommand } from "./import.ts";
import { keysCommand } from "./keys.ts";
import { proxyCommand } from "./proxy.ts";
import { rebuildCommand } from "./rebuild.ts";
import { rulesCommand } from "./rules.ts";
import { serveCommand } from "./serve.ts";
import { simulateCommand } from "./simulate.ts";
import { usersCommand } from "./users.ts";
import { verifyCommand } from "./verify.ts";

const { description, version } = manifest;

const program = new Command("loadline").description(description).version(version);
program.addCommand(serveCommand);
program.addCommand(importCommand);
program.addCommand(demoCommand);
program.addCommand(exportCommand);
program.addCommand(applyCommand);
program.addCommand(rulesCommand);
program.addCommand(annotateCommand);
program.addCommand(keysCommand);
program.addCommand(usersCommand);
program.addCommand(proxyCommand);
program.addCommand(simulateCommand);
program.addCommand(verifyCommand);
program.addCommand(rebuildCommand);
program.addCommand(backupCommand);
program.addCommand(restoreCommand);
program.addCommand(resetSecretCommand);

try {
  await program.parseAsync(process.argv.length > 2 ? process.argv : [...process.argv, "serve"]);
} catch (error) {
  // System call errors, such as ENOENT, name their cause, so they need no stack trace.
  const isExpectedError =
    error instanceof UserError || error instanceof DatabaseSetupError || (error instanceof Error && "syscall" in error);
  console.error(isExpectedError ? `loadline: ${error.message}` : error);
  process.exitCode = 1;
}
