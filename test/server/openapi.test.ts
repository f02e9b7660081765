import { Validator } from "@seriousme/openapi-schema-validator";
import Ajv from "ajv/dist/2020";
import addFormats from "ajv-formats";
import { expect, test } from "vitest";
import { formatIsoTime, HOUR } from "#lib/util/time.ts";
import { routes } from "#server/routes/index.ts";
import { runLoadline } from "#test/support/process.ts";
import { setUpEmptyServer } from "#test/support/traffic.ts";

const server = setUpEmptyServer();

test("the document is valid OpenAPI, and has every route once", async () => {
  const { body } = await server.get("/api/v1/openapi.json");
  expect(await new Validator().validate(body)).toEqual({ valid: true });
  const ids = Object.values<any>(body.paths).flatMap((path) =>
    Object.values<any>(path).map((operation) => operation.operationId),
  );
  expect(new Set(ids).size).toBe(routes.length);
});

test("real requests and responses match their schemas", async () => {
  const ajv = addFormats(new Ajv({ strict: false })).addSchema((await server.get("/api/v1/openapi.json")).body, "api");
  const range = { from: formatIsoTime(Date.now() - HOUR), to: formatIsoTime(Date.now() + HOUR) };
  const rule = { name: "Any", window: "5m", when: { any: [{ metric: "throttled", op: ">", value: 0 }] } };
  const requests: [string, unknown?][] = [
    ["ingest", [{ provider: "openai", model: "gpt-4o", status: 429 }]],
    ["query", { metrics: ["throttle_rate", "latency_p95_ms"], group_by: ["tenant"], step: "5m", ...range }],
    ["limits", { pool: "openai/default/gpt-4o", rpm: 10 }],
    ["pools/history", { pool: "openai/default/gpt-4o", ...range }],
    ["rules", rule],
    ["rules/backtest", { rule, ...range }],
    ["rules/preview", { rule, ...range }],
    ["channels", { name: "hook", type: "webhook", url: `${server.url}/healthz` }],
    ["silences", { rule: "Any", for: "1h" }],
    ["capacity/plan", { pool: "openai/default/gpt-4o" }],
    ...["alerts", "pools", "rules", "channels", "sources", "metrics", "keys", "storage"].map((path): [string] => [
      path,
    ]),
  ];
  for (const [name, body] of requests) {
    if (name === "alerts")
      await Promise.all([server.services.alerting.evaluateRules(Date.now()), server.services.ingest.counters.flush()]);
    const [path, method] = [`/api/v1/${name}`, body ? "POST" : "GET"];
    const response = await server.call(method, path, body);
    expect(response.status, name).toBeLessThan(300);
    const getSchemaErrors = (part: string, value: unknown) => {
      const operation = `api#/paths/${path.replaceAll("/", "~1")}/${method.toLowerCase()}`;
      const validateValue = ajv.getSchema(`${operation}/${part}/content/application~1json/schema`);
      if (!validateValue) return "not described";
      return validateValue(value) ? null : validateValue.errors;
    };
    if (body) expect.soft(getSchemaErrors("requestBody", body), `${name} request`).toBeNull();
    expect.soft(getSchemaErrors(`responses/${response.status}`, response.body), `${name} reply`).toBeNull();
  }
});

test("every command has help, and an unknown one is an error", async () => {
  const commands = [...(await runLoadline(["--help"])).stdout.matchAll(/^ {2}(?!help)([a-z]+) /gm)].map(
    ([, name]) => name!,
  );
  expect(commands).toEqual(
    expect.arrayContaining(["serve", "demo", "import", "proxy", "simulate", "rules", "keys", "verify"]),
  );
  for (const name of commands) {
    expect(await runLoadline([name, "--help"])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`loadline ${name}`),
    });
  }
  expect(await runLoadline(["imprt"])).toMatchObject({ code: 1, stderr: expect.stringContaining("import") });
});
