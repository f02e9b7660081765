import { existsSync, realpathSync } from "node:fs";
import { delimiter, join, sep } from "node:path";
import { PACKAGE_ROOT } from "./package-root.ts";

/** Returns what a user types to run the Loadline in `packageRoot`, given the directories in `searchPath`. */
export function detectCommandPrefix(packageRoot: string, searchPath: string): string {
  const isOnPath = searchPath
    .split(delimiter)
    // npm and npx add these directories for their child process only.
    .filter((directory) => !directory.includes(`node_modules${sep}.bin`))
    .map((directory) => join(directory, "loadline"))
    .some((program) => existsSync(program) && realpathSync(program).startsWith(join(packageRoot, sep)));
  if (isOnPath) return "loadline";
  return existsSync(join(packageRoot, "scripts/loadline.ts")) ? "npm run -s loadline --" : "npx loadline";
}

let commandPrefix: string | undefined;

export function getCommandPrefix(): string {
  commandPrefix ??= detectCommandPrefix(PACKAGE_ROOT, process.env.PATH ?? "");
  return commandPrefix;
}

/** Formats a `loadline` command with `args` so that it works for the way that this copy was installed. */
export const formatCommand = (args: string) => `${getCommandPrefix()} ${args}`;
