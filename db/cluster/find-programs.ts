import { existsSync, readdirSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";

const getSearchPath = (): string[] => (process.env.PATH ?? "").split(delimiter).filter(Boolean);

/** Where Debian, Red Hat, Homebrew and Postgres.app keep each major version, off the PATH. */
const VERSIONED_DIRECTORIES: [parent: string, pattern: RegExp][] = [
  ["/usr/lib/postgresql", /^\d+$/],
  ["/usr", /^pgsql-\d+$/],
  ["/opt/homebrew/opt", /^postgresql@\d+$/],
  ["/usr/local/opt", /^postgresql@\d+$/],
  ["/Applications/Postgres.app/Contents/Versions", /^\d+$/],
];

/** Returns the full path of the first of `names` that is on the PATH. */
export function findOnPath(...names: string[]): string | undefined {
  return names.flatMap((name) => getSearchPath().map((directory) => join(directory, name))).find(existsSync);
}

/** Lists the directories with PostgreSQL's server programs: those on the PATH, then the newest versions. */
export function findPostgresDirectories(): string[] {
  const versioned = VERSIONED_DIRECTORIES.filter(([parent]) => existsSync(parent)).flatMap(([parent, pattern]) =>
    readdirSync(parent)
      .filter((name) => pattern.test(name))
      .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))
      .map((name) => join(parent, name, "bin")),
  );
  const configured = process.env.LOADLINE_POSTGRES_BIN;
  const programs = (configured ? [configured] : [...getSearchPath(), ...versioned]).map((directory) =>
    join(directory, "postgres"),
  );
  const directories = programs.filter(existsSync).map((program) => dirname(realpathSync(program)));
  return [...new Set(directories)].filter((directory) => existsSync(join(directory, "initdb")));
}
