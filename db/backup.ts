import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, fsyncSync, openSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Sql } from "postgres";
import { isDistributed, withWritersPaused } from "./citus.ts";
import { findOnPath } from "./cluster/find-programs.ts";
import { findInstallations } from "./cluster/programs.ts";
import type { Database } from "./connect.ts";
import { DatabaseSetupError } from "./errors.ts";
import { isPooledUrl, isTransactionPooler, toLibpqUrl } from "./pooler.ts";
import { checkPrivileges } from "./privileges.ts";

/** Picks the oldest version that is at least the server's: pg_dump rejects a newer server, and a newer pg_restore sends unknown settings. */
function findClientProgram(sql: Sql, name: string): string {
  const major = Number.parseInt(String(sql.parameters.server_version), 10);
  const candidates = findInstallations()
    .filter((installation) => installation.major >= major)
    .sort((a, b) => a.major - b.major)
    .map(({ binDirectory }) => join(binDirectory, name));
  const program = candidates.find(existsSync) ?? findOnPath(name);
  if (!program) throw new DatabaseSetupError(`This needs ${name} from PostgreSQL ${major}. Install it, and try again.`);
  return program;
}

/** Passes the password in PGPASSWORD, because other users can read a command line. */
async function runClientProgram({ sql, url }: Database, name: string, args: string[], stdin?: number) {
  // These programs clear `search_path` for the session, which would break every other client of that session.
  if (isPooledUrl(url) && (await isTransactionPooler(sql))) {
    throw new DatabaseSetupError(
      `${name} does not work through a pooler in transaction mode, and nothing was changed. ` +
        "Run this command with DATABASE_URL set to the database's direct or session-mode address.",
    );
  }
  const address = new URL(toLibpqUrl(url));
  const password = address.password && { PGPASSWORD: decodeURIComponent(address.password) };
  address.password = "";
  const child = spawn(findClientProgram(sql, name), [`--dbname=${address}`, "--no-password", ...args], {
    env: { ...process.env, ...password },
    stdio: [stdin ?? "ignore", "ignore", "pipe"],
  });
  const [stderr, [code]] = await Promise.all([child.stderr ? text(child.stderr) : "", once(child, "exit")]);
  if (code !== 0) throw new DatabaseSetupError(`${name} failed:\n${stderr.trim()}`);
}

async function hasLoadlineSchema(sql: Sql): Promise<boolean> {
  return (await sql`select where to_regclass('loadline_migrations') is not null`).length > 0;
}

/** Writes one snapshot of the whole database. An existing `file` is replaced only by a complete backup. */
export async function backUpDatabase(db: Database, file: string): Promise<void> {
  if (!(await hasLoadlineSchema(db.sql)))
    throw new DatabaseSetupError("This database has no Loadline data to back up.");
  const partialFile = `${file}.${process.pid}.partial`;
  // Created here for its mode. pg_dump opens it by name: on stdout, version 18 appends a second table of contents.
  const descriptor = openSync(partialFile, "wx", 0o600);
  try {
    // Leaving out other extensions lets a backup from Citus be restored without it.
    const runDump = () =>
      runClientProgram(db, "pg_dump", [
        "--format=custom",
        "--compress=1",
        "--extension=plpgsql",
        `--file=${partialFile}`,
      ]);
    await ((await isDistributed(db.sql)) ? withWritersPaused(db.sql, runDump) : runDump());
    fsyncSync(descriptor);
    renameSync(partialFile, file);
  } finally {
    closeSync(descriptor);
    rmSync(partialFile, { force: true });
  }
}

/** Loads `file` in one transaction into a database that has no Loadline schema. */
export async function restoreDatabase(db: Database, file: string): Promise<void> {
  if (await hasLoadlineSchema(db.sql)) {
    throw new DatabaseSetupError(
      "This database already has Loadline data, and nothing was changed. " +
        "Restore into a new LOADLINE_DATA_DIR, or an empty database in DATABASE_URL.",
    );
  }
  await checkPrivileges(db.sql, false);
  const stdin = openSync(file, "r");
  try {
    await runClientProgram(db, "pg_restore", ["--single-transaction", "--no-owner", "--no-privileges"], stdin);
  } finally {
    closeSync(stdin);
  }
  if (!(await hasLoadlineSchema(db.sql)))
    throw new DatabaseSetupError(`${file} was loaded, but it is not a backup of Loadline.`);
  await db.sql`analyze`;
}
