import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { findFreePort } from "#db/cluster/free-port.ts";
import { PACKAGE_ROOT } from "#lib/util/package-root.ts";
import { ADMIN_KEY, createApiClient, SECRET } from "./api.ts";

type Env = Record<string, string | undefined>;

/** Starts the real `loadline` command. `env` should name a DATABASE_URL or a LOADLINE_DATA_DIR, if it needs data. */
export function spawnLoadline(args: string[], env: Env = {}) {
  const child = spawn(process.execPath, [env.TEST_PROGRAM ?? join(PACKAGE_ROOT, "dist/loadline.js"), ...args], {
    env: {
      ...process.env,
      NODE_ENV: undefined,
      DATABASE_URL: undefined,
      // An unwritable path, so that a test without a database fails instead of using the developer's own.
      LOADLINE_DATA_DIR: "/dev/null/loadline",
      LOADLINE_ADMIN_KEY: ADMIN_KEY,
      // The private cluster generates a key file instead.
      LOADLINE_SECRET: env.DATABASE_URL ? SECRET : undefined,
      ...env,
    } as Env as NodeJS.ProcessEnv,
  });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const exited = once(child, "close").then(([code]) => ({ code: code as number | null, ...output }));
  return {
    child,
    output,
    exited,
    /** Waits for stdout to match, and fails with stderr if the process ends first. */
    waitForOutput(pattern: RegExp): Promise<RegExpExecArray> {
      return new Promise((resolve, reject) => {
        const checkOutput = () => {
          const match = pattern.exec(output.stdout);
          if (match) resolve(match);
        };
        child.stdout.on("data", checkOutput);
        checkOutput();
        exited.then(({ code, stderr }) => reject(new Error(`loadline ended with ${code}: ${stderr}`)));
      });
    },
    stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return exited;
    },
  };
}

/** Runs a command until it exits. */
export function runLoadline(args: string[], env: Env = {}, stdin: string | Uint8Array = "") {
  const { child, exited } = spawnLoadline(args, env);
  child.stdin.on("error", () => {}).end(stdin);
  return exited;
}

/** A real `loadline serve` on a free port, ready for requests. */
export async function startLoadline(env: Env) {
  const port = env.PORT ?? String(await findFreePort());
  const running = spawnLoadline(["serve"], { ...env, PORT: port });
  await running.waitForOutput(/Loadline is running/);
  return { ...running, ...createApiClient(`http://127.0.0.1:${port}`) };
}

export type LoadlineProcess = Awaited<ReturnType<typeof startLoadline>>;
