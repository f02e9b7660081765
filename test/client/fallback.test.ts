import type { ServerResponse } from "node:http";
import { afterEach, expect, test, vi } from "vitest";
import type { Fallback, Policy } from "#client/index.ts";
import {
  CHAT,
  createOpenAiClient,
  createTestClient,
  PROVIDER_KEY,
  sendCompletion,
  sendJson,
  startMockServer,
} from "./support.ts";

const POOL = "openai/default/gpt-4o";
const sendQuotaError = (response: ServerResponse) =>
  sendJson(response, 429, { error: { code: "insufficient_quota", message: "You exceeded your current quota" } });

afterEach(() => vi.unstubAllEnvs());

async function setUpFallbacks(fallbacks: Fallback[], pools: Policy["pools"] = {}, primary = sendQuotaError) {
  const provider = await startMockServer((response, { body }) =>
    JSON.parse(body).model === "gpt-4o" ? primary(response) : sendCompletion(response),
  );
  const governed = await createTestClient({
    policy: { pools: { ...pools, [POOL]: { ...pools[POOL], fallbacks } }, retry: { base_delay: 5 } },
  });
  const sendCall = (extra = {}) =>
    createOpenAiClient(provider.url, { fetch: governed.fetch }).chat.completions.create({ ...CHAT, ...extra });
  return {
    ...governed,
    sendCall,
    provider,
    getModels: () => provider.received.map(({ body }) => JSON.parse(body).model),
  };
}

test.each([
  ["plain text", {}, "small"],
  ["tools", { tools: [{ type: "function", function: { name: "f" } }] }, "tools"],
  ["structured output", { response_format: { type: "json_object" } }, "all"],
  ["an image", { messages: [{ role: "user", content: [{ type: "image_url", image_url: { url: "data:," } }] }] }, "all"],
  ["a long completion", { max_tokens: 5000 }, "tools"],
])("a call that needs %s goes to the first route that declares it", async (_, extra, model) => {
  const { sendCall, getModels, collectRecords } = await setUpFallbacks([
    { model: "small", context_tokens: 4000 },
    { model: "tools", context_tokens: 100_000, supports: ["tools"] },
    { model: "all", context_tokens: 100_000, supports: ["tools", "structured_output", "attachments"] },
  ]);
  await sendCall(extra);
  expect(getModels()).toEqual(["gpt-4o", model]);
  const [first, second] = await collectRecords();
  expect(second).toMatchObject({ model, request_id: first.request_id, attempt: 2, final: true });
});

test("skips a route without capacity and returns the provider's error", async () => {
  const { sendCall, getModels } = await setUpFallbacks([{ model: "small", context_tokens: 4000 }], {
    "openai/default/small": { rpm: 1 },
  });
  await sendCall();
  await expect(sendCall()).rejects.toMatchObject({ code: "insufficient_quota" });
  expect(getModels()).toEqual(["gpt-4o", "small", "gpt-4o"]);
});

test("retries a transient error before falling back, and does not fall back on a 400", async () => {
  const route = [{ model: "small", context_tokens: 4000 }];
  const down = await setUpFallbacks(route, {}, (response) => sendJson(response, 500, {}));
  await down.sendCall();
  expect(down.getModels()).toEqual(["gpt-4o", "gpt-4o", "gpt-4o", "small"]);
  const invalid = await setUpFallbacks(route, {}, (response) => sendJson(response, 400, {}));
  await expect(invalid.sendCall()).rejects.toMatchObject({ status: 400 });
  expect(invalid.getModels()).toEqual(["gpt-4o"]);
});

test("a route with `after` takes the calls that would wait longer", async () => {
  const { sendCall, getModels } = await setUpFallbacks(
    [{ model: "small", context_tokens: 4000, after: "2s" }],
    { [POOL]: { rpm: 2 } },
    sendCompletion,
  );
  await sendCall();
  await sendCall();
  expect(getModels()).toEqual(["gpt-4o", "small"]);
});

test("sends a fallback server its own key and none of the caller's credentials", async () => {
  vi.stubEnv("OTHER_KEY", "other-key");
  const other = await startMockServer((response) => sendCompletion(response));
  const route = { model: "llama", context_tokens: 4000, url: `${other.url}/openai/v1`, provider: "groq" };
  const { provider, fetch, collectRecords } = await setUpFallbacks([{ ...route, api_key_env: "OTHER_KEY" }]);
  const secrets = { headers: { "api-key": PROVIDER_KEY, "x-custom-auth": PROVIDER_KEY }, query: { key: PROVIDER_KEY } };
  await createOpenAiClient(provider.url, { fetch }).chat.completions.create(CHAT, secrets);
  expect(other.received).toMatchObject([
    { url: "/openai/v1/chat/completions", headers: { authorization: "Bearer other-key" } },
  ]);
  expect(JSON.stringify(other.received)).not.toContain(PROVIDER_KEY);
  expect((await collectRecords())[1]).toMatchObject({ provider: "groq", model: "llama" });
  await expect(
    createOpenAiClient(provider.url, { fetch }).responses.create({ model: "gpt-4o", input: "Hi" }),
  ).rejects.toThrow(/quota/);
});
