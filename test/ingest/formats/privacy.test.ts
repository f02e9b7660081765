import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { LegacyOpenTelemetry, OpenTelemetry } from "@ai-sdk/otel";
import { generateText } from "ai";
import { expect, onTestFinished, test } from "vitest";
import { findPostgresDirectories } from "#db/cluster/find-programs.ts";
import { createAiModel, sendCompletion, startMockServer } from "#test/client/support.ts";
import { startServerProcess } from "#test/faults/support.ts";
import { createEmptyDatabase } from "#test/support/database.ts";
import { RECENT_TIME, readRecentFixture } from "../support.ts";
import { CHAT_ATTRIBUTES, createTracing, ENCODINGS } from "./telemetry.ts";

const MARKER = "CANARY";
const KEY = `sk-${MARKER}0123456789abcdefghijklmnop`;
const messages = [{ role: "user", content: `${MARKER} prompt` }];
const headers = { authorization: `Bearer ${KEY}`, "x-api-key": KEY, "api-key": KEY, "set-cookie": MARKER };
const errorResponse = { error: { message: `Incorrect API key provided: ${KEY}`, input: `${MARKER} prompt` } };

test("no prompt, completion or credential of any format reaches the database or the log", async () => {
  const db = await createEmptyDatabase();
  onTestFinished(db.close);
  const server = await startServerProcess({ DATABASE_URL: db.url, LOADLINE_LOG_LEVEL: "debug" });
  const native = { ts: RECENT_TIME, provider: "openai", model: "gpt-4o", messages, response: MARKER, headers };
  const kong = JSON.parse(readRecentFixture("kong-success.json"));
  Object.assign(kong.request, { headers, uri: `/chat?key=${KEY}`, querystring: { key: KEY } });
  Object.assign(kong, { upstream_uri: `/v1/messages?key=${KEY}` });
  Object.assign(kong.response.headers, headers);
  kong.ai.proxy.payload = { request: JSON.stringify(messages), response: MARKER };
  const envoy = JSON.parse(readRecentFixture("envoy-access-log.ndjson").split("\n")[0]!);
  const [litellm] = JSON.parse(readRecentFixture("litellm-429-provider.json"));

  const bodies: [string, unknown][] = [
    [
      "/api/v1/ingest",
      [
        { ...native, status: 200 },
        { ...native, status: 401, error: errorResponse },
      ],
    ],
    ["/api/v1/ingest", `${JSON.stringify({ ...native, status: 200 })}\n{"prompt": "${MARKER}\n${MARKER} stray line`],
    ["/api/v1/ingest/litellm", readRecentFixture("litellm-1.82-proxy-capture.json")],
    ["/api/v1/ingest/litellm", { ...litellm, messages, api_base: `https://user:${KEY}@llm.example/x/v1?key=${KEY}` }],
    ["/api/v1/ingest/kong", kong],
    ["/api/v1/ingest/envoy", { ...envoy, ...headers, body: MARKER, "x-envoy-origin-path": `/chat?key=${KEY}` }],
    ["/api/v1/import", `ts,provider,model,status,prompt,api_key\n${RECENT_TIME},openai,gpt-4o,200,${MARKER},${KEY}\n`],
    ...["openinference", "openlit", "openllmetry"].map((name): [string, unknown] => [
      "/v1/traces",
      readRecentFixture(`otlp-${name}.json`),
    ]),
  ];
  for (const [path, body] of bodies) expect((await server.post(path, body)).status, path).toBe(200);
  const provider = await startMockServer((response) => sendCompletion(response));
  for (const encoding of ENCODINGS) {
    const { tracer, flush } = createTracing(server.url, encoding);
    const attributes = { "gen_ai.input.messages": MARKER, "http.response.header.set-cookie": [MARKER] };
    tracer
      .startSpan("chat", { attributes: { ...CHAT_ATTRIBUTES, ...attributes } })
      .addEvent("gen_ai.choice", { content: MARKER })
      .end();
    const telemetry = { integrations: [new OpenTelemetry({ tracer }), new LegacyOpenTelemetry({ tracer })] };
    await generateText({ model: createAiModel(provider.url), prompt: MARKER, headers, telemetry });
    await flush();
  }

  const { stdout, stderr } = await server.stop();
  const dump = execFileSync(join(findPostgresDirectories()[0]!, "pg_dump"), [db.url], {
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  });
  expect(dump).toContain("Incorrect API key provided");
  const hex = Buffer.from(MARKER).toString("hex");
  expect((dump + stdout + stderr).split("\n").filter((line) => line.includes(MARKER) || line.includes(hex))).toEqual(
    [],
  );
});
