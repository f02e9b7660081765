import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { findOnPath, findPostgresDirectories } from "#db/cluster/find-programs.ts";
import { ROOT } from "./build.ts";

const MAC_BROWSERS = ["Chromium", "Google Chrome"].map((name) => `/Applications/${name}.app`);

/** A program that Loadline or its tests run. */
interface Program {
  name: string;
  isPresent(): boolean;
  /** The package name, by package manager. */
  packages: Record<string, string>;
  /** The systemd unit that the Debian package starts. */
  service?: string;
}

type LockedPackage = { version: string; optional?: boolean };

/** Debian installs it outside an ordinary user's PATH. */
export const findPgBouncer = () => findOnPath("pgbouncer") ?? ["/usr/sbin/pgbouncer"].find(existsSync);

export const POSTGRES: Program = {
  name: "PostgreSQL",
  isPresent: () => Boolean(process.env.DATABASE_URL) || findPostgresDirectories().length > 0,
  packages: { "apt-get": "postgresql", dnf: "postgresql-server", brew: "postgresql@18" },
};
export const TEST_PROGRAMS: Program[] = [
  { ...POSTGRES, isPresent: () => findPostgresDirectories().length > 0 },
  {
    name: "Chromium",
    isPresent: () =>
      Boolean(process.env.CHROMIUM_PATH || findOnPath("chromium", "chromium-browser", "google-chrome")) ||
      MAC_BROWSERS.some(existsSync),
    packages: { "apt-get": "chromium", dnf: "chromium", brew: "google-chrome" },
  },
  {
    name: "promtool",
    isPresent: () => Boolean(findOnPath("promtool")),
    packages: { "apt-get": "prometheus", dnf: "prometheus", brew: "prometheus" },
    service: "prometheus",
  },
  {
    name: "Alertmanager",
    isPresent: () => Boolean(findOnPath("prometheus-alertmanager", "alertmanager")),
    packages: { "apt-get": "prometheus-alertmanager", dnf: "alertmanager" },
    service: "prometheus-alertmanager",
  },
  {
    name: "PgBouncer",
    isPresent: () => Boolean(findPgBouncer()),
    packages: { "apt-get": "pgbouncer", dnf: "pgbouncer", brew: "pgbouncer" },
    service: "pgbouncer",
  },
];

function exitWithError(message: string): never {
  console.error(message);
  process.exit(1);
}

/** Runs a shell command with its output on stderr, because stdout belongs to the command that the user asked for. */
function runCommand(command: string): void {
  const { status } = spawnSync(command, { cwd: ROOT, shell: true, stdio: ["inherit", 2, 2] });
  if (status !== 0) exitWithError(`Command failed: ${command}`);
}

function readLockedPackages(file: string): Record<string, LockedPackage> {
  return existsSync(join(ROOT, file)) ? JSON.parse(readFileSync(join(ROOT, file), "utf8")).packages : {};
}

export function installModulesIfStale(): void {
  const installed = readLockedPackages("node_modules/.package-lock.json");
  const isCurrent = ([path, { version, optional }]: [string, LockedPackage]) =>
    !path || optional || installed[path]?.version === version;
  if (Object.entries(readLockedPackages("package-lock.json")).every(isCurrent)) return;
  console.error("Installing Node modules...");
  runCommand("npm ci --include=dev --ignore-scripts --no-audit --no-fund");
}

function buildInstallCommand(manager: string, programs: Program[]): string {
  const names = programs.map(({ packages }) => packages[manager]).join(" ");
  const sudo = process.getuid?.() === 0 ? "" : "sudo ";
  if (manager === "brew") return `brew install ${names}`;
  if (manager === "dnf") return `${sudo}dnf install -y ${names}`;
  const steps = [
    "apt-get update",
    `env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ${names}`,
  ];
  // Debian starts what it installs, and these would listen on every address.
  const services = programs.flatMap(({ service }) => service ?? []).join(" ");
  if (services && existsSync("/run/systemd/system")) steps.push(`systemctl disable --now ${services}`);
  return steps.map((step) => sudo + step).join(" && ");
}

async function askConfirmation(question: string): Promise<boolean> {
  if (process.env.CI) return true;
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `).catch(() => "");
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** Installs what is missing after asking, or unasked in CI. Otherwise it prints the command and exits. */
export async function installPrograms(programs: Program[]): Promise<void> {
  const missing = programs.filter((program) => !program.isPresent());
  if (missing.length === 0) return;
  const names = missing.map(({ name }) => name).join(", ");
  const manager = ["apt-get", "dnf", "brew"].find((name) => findOnPath(name));
  if (!manager || missing.some(({ packages }) => !packages[manager])) {
    exitWithError(`Install these, so that they are on the PATH, and try again: ${names}.`);
  }
  const command = buildInstallCommand(manager, missing);
  console.error(`Not installed: ${names}. This installs what is missing:\n\n  ${command}\n`);
  if (!(await askConfirmation("Run it now?"))) process.exit(1);
  runCommand(command);
}
