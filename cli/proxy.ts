import { Command } from "commander";
import { createIntegerParser } from "./integer-option.ts";
import { waitForStopSignal } from "./stop-signal.ts";

interface ProxyCommandOptions {
  port: number;
  host: string;
  upstream: string[];
  policy?: string;
  drainSeconds: number;
}

async function runProxy({ port, host, upstream, policy, drainSeconds }: ProxyCommandOptions): Promise<void> {
  const { readPolicyFile, parseUpstreams: readUpstreams, startProxy } = await import("#client/proxy/index.ts");
  const upstreams = readUpstreams(upstream);
  const stopped = waitForStopSignal(["SIGINT", "SIGTERM"]);
  const server = await startProxy({
    port,
    host,
    upstreams,
    callerKey: process.env.LOADLINE_PROXY_KEY?.trim() || undefined,
    policy: policy === undefined ? undefined : readPolicyFile(policy),
    onError: console.error,
  });
  process.on("SIGHUP", () => {
    try {
      if (policy === undefined) throw new Error("the proxy was started without --policy");
      server.setPolicy(readPolicyFile(policy));
      console.log(`Reloaded the policy ${policy}.`);
    } catch (error) {
      console.error(`The policy was not reloaded, and nothing changed: ${(error as Error).message}`);
    }
  });
  console.log(`The proxy is running at ${server.url}, and ${policy ? "governs" : "only observes"}.`);
  for (const { name, origin, path } of upstreams.values()) console.log(`  ${server.url}/${name} -> ${origin}${path}`);
  if (!process.env.LOADLINE_KEY) console.error("LOADLINE_KEY is not set, so Loadline will reject the records.");
  await stopped;
  await server.close(drainSeconds * 1000);
}

export const proxyCommand = new Command("proxy")
  .description("pass calls on to LLM providers, record every attempt and, with a policy, govern them")
  .requiredOption(
    "--upstream <name=url...>",
    "serve /NAME/... from URL, as in openai=https://api.openai.com; repeatable",
  )
  .option("--port <number>", "0 picks a free one", createIntegerParser(0, 65_535), 4291)
  .option("--host <address>", "address to listen on; any but loopback needs LOADLINE_PROXY_KEY", "127.0.0.1")
  .option("--policy <file>", "YAML or JSON; turns on queueing, limiting, retries and fallback. SIGHUP reloads it")
  .option(
    "--drain-seconds <number>",
    "how long to serve received calls after SIGTERM",
    createIntegerParser(0, 3600),
    20,
  )
  .addHelpText(
    "after",
    "\nRecords go to LOADLINE_URL (default http://127.0.0.1:4290) with the API key in LOADLINE_KEY.\nIf LOADLINE_PROXY_KEY is set, callers must send it in the x-loadline-key header.",
  )
  .action(runProxy);
