import { spawnSync } from "node:child_process";
import { basename } from "node:path";
import type { HeaderMap } from "../call/wire.ts";

export interface ExitHooks {
  /** The event loop is empty; asynchronous work can still run. */
  onIdle(): void;
  /** Only synchronous work can run. `isTerminating` is false if the application has its own handler for the signal. */
  onExit(isTerminating: boolean): void;
}

const SIGNALS = ["SIGTERM", "SIGINT"] as const;
const hooks = new Set<ExitHooks>();

const runIdleHooks = () => {
  for (const hook of hooks) hook.onIdle();
};

const runExitHooks = (isTerminating: boolean) => {
  for (const hook of hooks) hook.onExit(isTerminating);
};

const onProcessExit = () => runExitHooks(true);

/** Runs first and only once, so the application's own handlers find the process as if ours had never been there. */
function onSignal(signal: NodeJS.Signals): void {
  const isTerminating = process.listenerCount(signal) === 0;
  runExitHooks(isTerminating);
  if (isTerminating) process.kill(process.pid, signal);
}

/** Returns a function that removes the hooks. */
export function registerExitHooks(hook: ExitHooks): () => void {
  if (hooks.size === 0) {
    process.on("beforeExit", runIdleHooks).on("exit", onProcessExit);
    for (const signal of SIGNALS) process.prependOnceListener(signal, onSignal);
  }
  hooks.add(hook);
  return () => {
    hooks.delete(hook);
    if (hooks.size > 0) return;
    process.off("beforeExit", runIdleHooks).off("exit", onProcessExit);
    for (const signal of SIGNALS) process.off(signal, onSignal);
  };
}

const POST_SCRIPT = `const { url, ...init } = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
fetch(url, { method: "POST", ...init }).then(async (reply) => console.log(await reply.text()));`;

/**
 * Node has no blocking HTTP, so a child posts. The key goes by standard input, where no process list shows it.
 * Returns the response body, or an empty string if there was no response.
 */
export function postBlocking(url: string, headers: HeaderMap, body: string, timeoutMs: number): string {
  // In Electron or a single executable, `execPath` would start the application again.
  if (!basename(process.execPath).startsWith("node")) return "";
  const { stdout } = spawnSync(process.execPath, ["-e", POST_SCRIPT], {
    input: JSON.stringify({ url, headers, body }),
    stdio: ["pipe", "pipe", "ignore"],
    env: { ...process.env, NODE_OPTIONS: "" },
    timeout: timeoutMs,
  });
  return stdout?.toString().trim() ?? "";
}
