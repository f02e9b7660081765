import { Command } from "commander";
import {
  type BacktestEpisode,
  describeLabels,
  formatRuleDiff,
  getChangeAction,
  hasHistory,
  joinRuleFiles,
  type Rule,
  readRuleFile,
  runRuleTests,
  writeRuleFile,
} from "#lib/alerts/index.ts";
import { formatCount, parseDuration, UserError } from "#lib/util/index.ts";
import { FILES_ARGUMENT, readTextFile } from "./files.ts";
import { printApplySummary, printDiff } from "./print-changes.ts";
import { type RulesTarget, withRulesTarget } from "./rules-target.ts";
import { TARGET_HELP, URL_OPTION } from "./target.ts";
import { printLine } from "./terminal.ts";

const MAX_FILE_BYTES = 2 ** 20;
const MAX_PRINTED_FIRINGS = 10;

interface RulesCommandOptions {
  url?: string;
  json?: boolean;
}

const readFiles = async (paths: string[]) =>
  joinRuleFiles(
    await Promise.all(paths.map(async (path) => readRuleFile(path, await readTextFile(path, MAX_FILE_BYTES)))),
  );

async function applyRuleFiles(
  paths: string[],
  { url, json, prune = false, dryRun = false }: RulesCommandOptions & { prune?: boolean; dryRun?: boolean },
) {
  const { rules } = await readFiles(paths);
  await withRulesTarget(url, async (target, targetName) => {
    const changes = await target.apply({ rules, prune, dry_run: dryRun });
    if (json) return console.log(JSON.stringify({ changes }));
    for (const change of changes) printDiff(`${getChangeAction(change)} ${change.name}`, formatRuleDiff(change));
    printApplySummary(targetName, changes, rules.length - changes.filter(({ after }) => after).length, dryRun);

    const saved = await target.list();
    const listed = new Set(rules.map(({ name }) => name));
    const unlistedCount = saved.filter(({ name }) => !listed.has(name)).length;
    const unroutedRules = saved.filter(
      ({ name, enabled, receivers }) => listed.has(name) && enabled && receivers.length === 0,
    );
    if (!prune && unlistedCount > 0)
      printLine(`Left alone: ${formatCount(unlistedCount, "other saved rule")}, which --prune would delete.`);
    if (!dryRun && unroutedRules.length > 0)
      console.error(
        `No channel would receive: ${unroutedRules.map(({ name }) => name).join(", ")}. Set one up at /alerts/channels.`,
      );
  });
}

/** `episodes` is `null` for a rule on a present state, which has no history. */
type RuleBacktest = { rule: string; episodes: BacktestEpisode[] | null };

async function runBacktests(target: RulesTarget, rules: Rule[], durationMs: number): Promise<RuleBacktest[]> {
  const to = Date.now();
  const results: RuleBacktest[] = [];
  for (const rule of rules) {
    const response = hasHistory(rule) ? await target.backtest(rule, { from: to - durationMs, to }) : null;
    results.push({ rule: rule.name, episodes: response?.episodes ?? null });
  }
  return results;
}

function printBacktest({ rule, episodes }: RuleBacktest) {
  if (!episodes) return printLine(`${rule}: has no history to replay`);
  printLine(`${rule}: would have fired ${formatCount(episodes.length, "time")}`);
  if (episodes.length > MAX_PRINTED_FIRINGS) printLine(`  (the latest ${MAX_PRINTED_FIRINGS}; --json lists all)`);
  for (const { fired_at, resolved_at, labels } of episodes.slice(-MAX_PRINTED_FIRINGS))
    printLine(
      `  ${fired_at} to ${(resolved_at ?? "now").padEnd(fired_at.length)}  ${describeLabels(labels)}`.trimEnd(),
    );
}

async function testRuleFiles(paths: string[], { url, json, backtest }: RulesCommandOptions & { backtest?: string }) {
  const durationMs = backtest === undefined ? undefined : parseDuration(backtest);
  if (durationMs === null || durationMs === 0) throw new UserError("--backtest takes a duration, such as 1d or 7d.");
  const { rules, tests: cases } = await readFiles(paths);
  const tests = runRuleTests(rules, cases);
  const backtests = durationMs ? await withRulesTarget(url, (target) => runBacktests(target, rules, durationMs)) : [];
  const failed = tests.filter(({ failure }) => failure).length;
  if (failed > 0) process.exitCode = 2;
  if (json) return console.log(JSON.stringify({ rules: rules.length, tests, backtests }));

  for (const { name, failure } of tests) {
    printLine(`${failure ? "FAIL" : "ok  "} ${name}`, failure ? "red" : undefined);
    for (const line of failure?.split("\n") ?? []) printLine(`     ${line}`);
  }
  for (const result of backtests) printBacktest(result);
  printLine(
    `${formatCount(rules.length, "valid rule")}; ${tests.length > 0 ? `${tests.length - failed} of ${formatCount(tests.length, "test")} passed` : "no tests"}.`,
  );
  if (tests.length === 0 && !durationMs) printLine("Add --backtest 1d to see when they would have fired.");
}

export const rulesCommand = new Command("rules")
  .description("export, apply and test alert rules as YAML")
  .addHelpText("afterAll", TARGET_HELP);

const addSubcommand = (name: string, description: string) =>
  rulesCommand
    .command(name)
    .description(description)
    .option(...URL_OPTION)
    .option("--json", "print JSON");

addSubcommand("export", "print every saved rule").action(async ({ url, json }: RulesCommandOptions) => {
  const rules = await withRulesTarget(url, (target) => target.list());
  process.stdout.write(json ? `${JSON.stringify({ rules })}\n` : writeRuleFile(rules));
});

addSubcommand("apply", "save the files' rules by name, all or none, and print what changed")
  .argument(...FILES_ARGUMENT)
  .option("--dry-run", "print what would change, and change nothing")
  .option("--prune", "also delete the saved rules that the files lack")
  .action(applyRuleFiles);

addSubcommand("test", "check the files' rules and run their tests; exits 2 if a test fails")
  .argument(...FILES_ARGUMENT)
  .option("--backtest <duration>", "also replay each rule over the stored data of the last 1d, 7d...")
  .action(testRuleFiles);
