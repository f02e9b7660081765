import { getChangeAction } from "#lib/alerts/index.ts";
import { printLine } from "./terminal.ts";

export function printDiff(title: string, lines: string[]): void {
  printLine(title, "bold");
  for (const line of lines) printLine(line, line[0] === "+" ? "green" : line[0] === "-" ? "red" : undefined);
  printLine("");
}

export function printApplySummary(
  targetName: string,
  changes: { before: object | null; after: object | null }[],
  unchangedCount: number,
  isDryRun: boolean,
): void {
  const counts = ["create", "change", "delete"].map((verb) => {
    const count = changes.filter((change) => getChangeAction(change) === verb).length;
    return isDryRun ? `${count} to ${verb}` : `${count} ${verb}d`;
  });
  const prefix = isDryRun ? "Dry run against" : "Applied to";
  printLine(`${prefix} ${targetName}: ${counts.join(", ")}, ${unchangedCount} unchanged.`);
}
