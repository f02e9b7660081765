import { spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findFreePort } from "#db/cluster/free-port.ts";
import { findUnprivilegedAccount, isRoot } from "#db/cluster/programs.ts";
import { findPgBouncer } from "#scripts/set-up.ts";

/** Starts PgBouncer, with its default settings except for `mode`, in front of the server in `databaseUrl`. */
export async function startPgBouncer(databaseUrl: string, mode: string) {
  const { hostname, port, username, password } = new URL(databaseUrl);
  const listenPort = await findFreePort();
  const directory = mkdtempSync(join(tmpdir(), "loadline-pgbouncer-"));
  const [usersFile, configFile] = [join(directory, "users.txt"), join(directory, "pgbouncer.ini")];
  writeFileSync(usersFile, `"${username}" "${decodeURIComponent(password)}"\n`);
  const settings = {
    listen_addr: "127.0.0.1",
    listen_port: listenPort,
    unix_socket_dir: "",
    auth_type: "scram-sha-256",
    auth_file: usersFile,
    pool_mode: mode,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = ${value}`);
  writeFileSync(
    configFile,
    `[databases]\n* = host=${hostname} port=${port || 5432}\n[pgbouncer]\n${lines.join("\n")}\n`,
  );
  // PgBouncer does not run as root.
  const account = isRoot() ? findUnprivilegedAccount() : undefined;
  if (account) chownSync(directory, account.uid, account.gid);
  const child = spawn(findPgBouncer() ?? "pgbouncer", [configFile], {
    ...account,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(child, "exit");
  let log = "";
  await new Promise<void>((resolve, reject) => {
    child.stderr.on("data", (chunk) => {
      log += chunk;
      if (log.includes("process up")) resolve();
    });
    exited.then(() => reject(new Error(`PgBouncer exited: ${log}`)), reject);
  });
  return {
    url: Object.assign(new URL(databaseUrl), { host: `127.0.0.1:${listenPort}` }).href,
    async close() {
      child.kill("SIGKILL");
      await exited;
      rmSync(directory, { recursive: true });
    },
  };
}
