import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { closeSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSetupError } from "../errors.ts";
import { findPostgresDirectories } from "./find-programs.ts";

export interface PostgresInstallation {
  binDirectory: string;
  major: number;
}

export const isRoot = () => process.getuid?.() === 0;

export function findInstallations(): PostgresInstallation[] {
  return findPostgresDirectories().map((directory) => {
    const version = execFileSync(join(directory, "postgres"), ["--version"], { encoding: "utf8" });
    return { binDirectory: directory, major: Number(/\d+/.exec(version)?.[0]) };
  });
}

/** Returns the account that owns the cluster when Loadline runs as root, since PostgreSQL cannot. */
export function findUnprivilegedAccount(): { uid: number; gid: number } {
  for (const name of ["postgres", "nobody"]) {
    try {
      const readId = (flag: string) => Number(execFileSync("id", [flag, name], { stdio: "pipe" }));
      return { uid: readId("-u"), gid: readId("-g") };
    } catch {
      // No such account: try the next.
    }
  }
  throw new DatabaseSetupError(
    "PostgreSQL cannot run as root, and there is no postgres or nobody account to run it as.",
  );
}

/**
 * Starts a PostgreSQL program as the owner of `directory`, in its own process group so that Ctrl-C lets Loadline
 * drain first. That owner may be unable to enter the directory's parents (/root, say), so under root on Linux the
 * program reaches the directory through an inherited descriptor. `buildArgs` receives the path to use.
 */
export function spawnAsDirectoryOwner(
  directory: string,
  program: string,
  buildArgs: (path: string) => string[],
  logFile: string,
): ChildProcess {
  const { uid, gid } = statSync(directory);
  const logFd = openSync(logFile, "a", 0o600);
  const directoryFd = openSync(directory, "r");
  try {
    return spawn(program, buildArgs(isRoot() && process.platform === "linux" ? "/proc/self/fd/3" : directory), {
      cwd: "/",
      detached: true,
      stdio: ["ignore", logFd, logFd, directoryFd],
      env: { PATH: process.env.PATH, LC_ALL: "C", NODE_ENV: process.env.NODE_ENV },
      ...(isRoot() && { uid, gid }),
    });
  } finally {
    closeSync(logFd);
    closeSync(directoryFd);
  }
}
