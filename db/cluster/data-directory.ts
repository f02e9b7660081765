import { randomBytes } from "node:crypto";
import { once } from "node:events";
import {
  chownSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { DatabaseSetupError } from "../errors.ts";
import {
  findInstallations,
  findUnprivilegedAccount,
  isRoot,
  type PostgresInstallation,
  spawnAsDirectoryOwner,
} from "./programs.ts";

const MIN_MAJOR_VERSION = 15;

/** Returns the paths of the private cluster's files inside `dataDir`. */
export function getClusterPaths(dataDir: string) {
  const cluster = join(dataDir, "postgres");
  return {
    cluster,
    version: join(cluster, "PG_VERSION"),
    pid: join(cluster, "postmaster.pid"),
    password: join(cluster, "loadline.password"),
    log: join(dataDir, "postgres.log"),
  };
}

export function readLogTail(dataDir: string): string {
  return readFileSync(getClusterPaths(dataDir).log, "utf8").trimEnd().split("\n").slice(-6).join("\n");
}

/** Returns the installation that matches the cluster in `dataDir`, or the first supported one if there is no cluster. */
export function selectInstallation(dataDir: string): PostgresInstallation {
  const { version } = getClusterPaths(dataDir);
  const installed = findInstallations().filter(({ major }) => major >= MIN_MAJOR_VERSION);
  const requiredMajor = existsSync(version) ? Number(readFileSync(version, "utf8")) : undefined;
  const match = installed.find(({ major }) => requiredMajor === undefined || major === requiredMajor);
  if (match) return match;
  if (requiredMajor === undefined) {
    throw new DatabaseSetupError(
      `Loadline needs PostgreSQL ${MIN_MAJOR_VERSION} or newer. Install it (sudo apt-get install postgresql, or ` +
        "brew install postgresql@17), name its bin directory in LOADLINE_POSTGRES_BIN, or set DATABASE_URL.",
    );
  }
  throw new DatabaseSetupError(
    `The data in ${dataDir} was made by PostgreSQL ${requiredMajor}, and this machine has ` +
      `${installed.map(({ major }) => major).join(" and ") || "none"}. Nothing was changed.\n` +
      `To go on as before, install PostgreSQL ${requiredMajor} or name its bin directory in LOADLINE_POSTGRES_BIN.\n` +
      `To upgrade, run "loadline backup FILE" with PostgreSQL ${requiredMajor}, then "loadline restore FILE" with the newer ` +
      "version and a new LOADLINE_DATA_DIR.",
  );
}

/** Runs initdb in a staging directory and renames the result, so an interrupted first start leaves no partial cluster. */
export async function createCluster(
  dataDir: string,
  { binDirectory }: PostgresInstallation,
  durable: boolean,
): Promise<void> {
  const paths = getClusterPaths(dataDir);
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const stagingDirectory = mkdtempSync(join(dataDir, "draft-"));
  try {
    const password = join(stagingDirectory, "password");
    writeFileSync(password, randomBytes(24).toString("hex"), { mode: 0o600 });
    if (isRoot()) {
      const { uid, gid } = findUnprivilegedAccount();
      for (const path of [stagingDirectory, password]) chownSync(path, uid, gid);
    }
    const options = ["--username=loadline", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"];
    const initdb = spawnAsDirectoryOwner(
      stagingDirectory,
      join(binDirectory, "initdb"),
      (path) => [`--pgdata=${path}/cluster`, `--pwfile=${path}/password`, ...options, ...(durable ? [] : ["-N"])],
      paths.log,
    );
    const [code] = await once(initdb, "exit");
    if (code !== 0)
      throw new DatabaseSetupError(`PostgreSQL could not create a cluster in ${dataDir}:\n${readLogTail(dataDir)}`);
    renameSync(password, join(stagingDirectory, "cluster/loadline.password"));
    // Another process may have finished first.
    if (!existsSync(paths.version)) renameSync(join(stagingDirectory, "cluster"), paths.cluster);
  } finally {
    rmSync(stagingDirectory, { recursive: true, force: true });
  }
}
