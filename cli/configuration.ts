import { Command } from "commander";
import { formatYaml, formatYamlDiff, getChangeAction } from "#lib/alerts/index.ts";
import { COMMAND_LINE_ACTOR, formatObjectName, recordAudit } from "#lib/auth/index.ts";
import {
  type ApplyRequest,
  type ApplyResult,
  addErrorLocations,
  applyConfiguration,
  buildConfigurationJsonSchema,
  type Configuration,
  exportConfiguration,
  MAX_CONFIGURATION_BYTES,
  readConfigurationFile,
  toAuditedConfigurationChange,
} from "#lib/configuration/index.ts";
import { runSerializedEdit } from "#server/versions.ts";
import { FILES_ARGUMENT, readTextFile } from "./files.ts";
import { printApplySummary, printDiff } from "./print-changes.ts";
import { createTargetRunner, TARGET_HELP, URL_OPTION } from "./target.ts";
import { printLine } from "./terminal.ts";

interface ConfigurationTarget {
  exportConfiguration(): Promise<Configuration>;
  applyConfiguration(request: ApplyRequest): Promise<ApplyResult>;
}

interface CommandOptions {
  url?: string;
  json?: boolean;
  schema?: boolean;
  prune?: boolean;
  dryRun?: boolean;
}

const withConfigurationTarget = createTargetRunner<ConfigurationTarget>(
  ({ sendRequest }) => ({
    exportConfiguration: () => sendRequest("/configuration"),
    applyConfiguration: (request) => sendRequest("/configuration/apply", request),
  }),
  (services) => ({
    exportConfiguration: () => exportConfiguration(services),
    async applyConfiguration(request) {
      const now = Date.now();
      const caller = { actor: COMMAND_LINE_ACTOR, isAdmin: true, now };
      const result = await runSerializedEdit(services, () => applyConfiguration(services, request, caller));
      const entries = result.changes.map((change) => ({
        actor: COMMAND_LINE_ACTOR,
        action: "Apply configuration files",
        ...toAuditedConfigurationChange(change),
      }));
      if (!request.dry_run) await recordAudit(services, entries, now);
      return result;
    },
  }),
);

async function printConfiguration({ url, json, schema }: CommandOptions): Promise<void> {
  if (schema) return console.log(JSON.stringify(buildConfigurationJsonSchema(), null, 2));
  const configuration = await withConfigurationTarget(url, (target) => target.exportConfiguration());
  process.stdout.write(json ? `${JSON.stringify(configuration)}\n` : formatYaml(configuration));
}

async function applyFiles(paths: string[], { url, json, prune = false, dryRun = false }: CommandOptions) {
  const texts = await Promise.all(paths.map((path) => readTextFile(path, MAX_CONFIGURATION_BYTES)));
  const documents = paths.flatMap((path, index) =>
    readConfigurationFile(path === "-" ? "stdin" : path, texts[index] ?? "", process.env),
  );
  const files = documents.map(({ name, configuration }) => ({ name, configuration }));
  await withConfigurationTarget(url, async (target, targetName) => {
    const result = await target.applyConfiguration({ files, prune, dry_run: dryRun }).catch((error) => {
      throw addErrorLocations(error, documents);
    });
    if (json) return console.log(JSON.stringify(result));
    for (const change of result.changes)
      printDiff(`${getChangeAction(change)} ${formatObjectName(change.type, change.name)}`, formatYamlDiff(change));
    printApplySummary(targetName, result.changes, result.unchanged, dryRun);
    if (result.unlisted > 0) printLine(`Not in the files: ${result.unlisted}, which --prune would delete.`);
    for (const warning of result.warnings) console.error(warning);
  });
}

export const exportCommand = new Command("export")
  .description("print the configuration as YAML, without secrets")
  .option(...URL_OPTION)
  .option("--json", "print JSON")
  .option("--schema", "print the JSON Schema of the file instead")
  .addHelpText("after", TARGET_HELP)
  .action(printConfiguration);

export const applyCommand = new Command("apply")
  .description("save the configuration in YAML files atomically, and print a diff")
  .argument(...FILES_ARGUMENT)
  .option(...URL_OPTION)
  .option("--json", "print JSON")
  .option("--dry-run", "print what would change, and change nothing")
  .option("--prune", "in each section that the files have, also delete the entries that they lack")
  .addHelpText("after", TARGET_HELP)
  .action(applyFiles);
