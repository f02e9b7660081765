import { APICallError, generateText } from "ai";
import { describe, expect, test, vi } from "vitest";
import { createLoadline, type Policy, type Wait } from "#client/index.ts";
import { findFreePort } from "#db/cluster/free-port.ts";
import {
  CHAT,
  createAiModel,
  createAnthropicClient,
  createArray,
  createOpenAiClient,
  createTestClient,
  MESSAGE,
  sendCompletion,
  sendJson,
  sendRateLimit,
  startMockServer,
  startTestSimulator,
} from "./support.ts";

const POOL = "openai/default/gpt-4o";
const FAST_RETRY_POLICY = { retry: { base_delay: 5 } };

/** A provider that responds only after `release()`, behind a policy with a concurrency limit of 1. */
async function setUpSerialPool(policy: Policy = {}) {
  const waiting: (() => void)[] = [];
  let open = false;
  const provider = await startMockServer((response) =>
    open ? sendCompletion(response) : waiting.push(() => sendCompletion(response)),
  );
  const governed = await createTestClient({
    policy: { pools: { [POOL]: { rpm: 600_000, concurrency: 1 } }, ...policy },
  });
  const { completions } = createOpenAiClient(provider.url, { fetch: governed.fetch }).chat;
  const sendCall = (user: string, context = {}, signal?: AbortSignal) =>
    governed.loadline
      .with(context, () => completions.create({ ...CHAT, user }, { signal }))
      .then(
        () => "ok",
        (error) => error.code ?? error.message,
      );
  const first = sendCall("first");
  await vi.waitFor(() => expect(waiting).toHaveLength(1));
  return {
    ...governed,
    sendCall,
    waitForDepth: (depth: number) => vi.waitFor(() => expect(governed.loadline.status().pools[0].depth).toBe(depth)),
    getCallOrder: () => provider.received.slice(1).map(({ body }) => JSON.parse(body).user),
    release() {
      open = true;
      waiting[0]();
      return first;
    },
  };
}

describe("the queue", () => {
  test("serves higher priorities first, and tenants by weight", async () => {
    const { sendCall, waitForDepth, getCallOrder, release } = await setUpSerialPool({
      tenants: { b: { weight: 2 } },
      workloads: { chat: { priority: 1 } },
    });
    const calls = [
      ...createArray(20, () => sendCall("a", { tenant: "a" })),
      ...createArray(20, () => sendCall("b", { tenant: "b" })),
      sendCall("urgent", { workload: "chat" }),
    ];
    await waitForDepth(41);
    await Promise.all([release(), ...calls]);
    expect(getCallOrder()[0]).toBe("urgent");
    expect(
      getCallOrder()
        .slice(1, 19)
        .filter((user) => user === "b").length,
    ).toBeOneOf([11, 12, 13]);
  });

  test.each([
    ["newest", ["ok", "ok", "loadline_queue_full"]],
    ["oldest", ["loadline_queue_full", "ok", "ok"]],
  ] as const)("when full, drops the %s call of the largest tenant", async (drop, outcomes) => {
    const { sendCall, waitForDepth, release, collectRecords } = await setUpSerialPool({
      queue: { max_depth: 3, drop },
    });
    const flood = createArray(3, () => sendCall("flood", { tenant: "flood" }));
    await waitForDepth(3);
    const small = sendCall("small", { tenant: "small" });
    await Promise.race(flood);
    await release();
    expect(await Promise.all([...flood, small])).toEqual([...outcomes, "ok"]);
    const rejected = (await collectRecords()).filter((record) => record.throttled_by === "gateway");
    expect(rejected).toMatchObject([{ tenant: "flood", status: 429, throttle_class: "concurrency", final: true }]);
  });

  test("never sends stale or aborted work", async () => {
    const { sendCall, waitForDepth, getCallOrder, release } = await setUpSerialPool();
    const controller = new AbortController();
    const aborted = sendCall("aborted", {}, controller.signal);
    await waitForDepth(1);
    controller.abort();
    expect(await aborted).toMatch(/aborted/);
    expect(await sendCall("stale", { deadline_ms: 50 })).toBe("loadline_stale");
    await release();
    expect(getCallOrder()).toEqual([]);
  });

  test("is reported to Loadline while it is stalled", async () => {
    const { sendCall, release, sink } = await setUpSerialPool();
    const waiting = sendCall("waiting", { tenant: "acme" });
    await vi.waitFor(
      () => expect(sink.getRecords()[0]).toMatchObject({ type: "queue", tenant: "acme", model: "gpt-4o", depth: 1 }),
      10_000,
    );
    expect(sink.getRecords()[0].oldest_age_ms).toBeGreaterThan(0);
    await Promise.all([release(), waiting]);
  });
});

test("admission rejects a call that cannot meet its deadline, and reports the wait reason to the others", async () => {
  const provider = await startMockServer((response) => sendCompletion(response));
  const { loadline, fetch } = await createTestClient({ policy: { pools: { [POOL]: { rpm: 6 } }, ramp: { from: 1 } } });
  const { completions } = createOpenAiClient(provider.url, { fetch }).chat;
  await completions.create(CHAT);
  const rejection = await loadline.with({ deadline_ms: 5000 }, () => completions.create(CHAT)).catch((error) => error);
  expect(rejection).toMatchObject({ status: 429, code: "loadline_deadline" });

  const controller = new AbortController();
  const waits: Wait[] = [];
  const waiting = createArray(2, () =>
    loadline.with({ onWait: (wait) => waits.push(wait) }, () =>
      completions.create(CHAT, { signal: controller.signal }).catch(() => {}),
    ),
  );
  await vi.waitFor(() => expect(waits).toMatchObject([{ pool: POOL, reason: "rpm", ahead: 0 }, { ahead: 1 }]));
  // 90% of 6 a minute is one call in 11.1 s.
  expect((+waits[1].expected_start! - +waits[0].expected_start!) / 1000).toBeCloseTo(11.1, 0);
  expect(loadline.status().pools).toMatchObject([{ pool: POOL, depth: 2, waiting_for: "rpm", limits: { rpm: 6 } }]);
  controller.abort();
  await Promise.all(waiting);
  expect(provider.received).toHaveLength(1);
});

test("a batch far above a learned limit meets no 429s, where the SDK alone fails, and a small tenant goes first", async () => {
  const limits = { limits: { rpm: 3000 }, burst_seconds: 1 };
  const [ungoverned, governed] = [await startTestSimulator(limits), await startTestSimulator(limits)];
  await Promise.allSettled(
    createArray(150, () => createAnthropicClient(ungoverned.url, { maxRetries: 0 }).messages.create(MESSAGE)),
  );

  const { loadline, fetch, collectRecords } = await createTestClient({ policy: { ramp: { from: 1 } } });
  const finished: string[] = [];
  const sendCall = (tenant: string) =>
    loadline
      .with({ tenant }, () => createAnthropicClient(governed.url, { fetch }).messages.create(MESSAGE))
      .then(() => finished.push(tenant));
  await Promise.all([...createArray(145, () => sendCall("flood")), ...createArray(5, () => sendCall("small"))]);
  expect(governed.getStats().succeeded).toBe(150);
  expect(governed.getStats().throttled * 20).toBeLessThan(ungoverned.getStats().throttled);
  expect(finished.lastIndexOf("small")).toBeLessThan(75);
  expect(loadline.status().pools[0].limits.rpm).toBe(3000);
  const last = (await collectRecords()).at(-1);
  expect(last.limiter_wait_ms).toBeGreaterThan(1000);
  expect(last.queue_delay_ms).toBeGreaterThanOrEqual(last.limiter_wait_ms);
});

test("a workload over its max_share waits while other workloads proceed", async () => {
  const provider = await startMockServer((response) => sendCompletion(response));
  const { loadline, fetch } = await createTestClient({
    policy: { pools: { [POOL]: { rpm: 6000 } }, workloads: { batch: { max_share: 0.001 } } },
  });
  const controller = new AbortController();
  const sendCall = (workload: string) =>
    loadline.with({ workload }, () =>
      createOpenAiClient(provider.url, { fetch }).chat.completions.create(CHAT, { signal: controller.signal }),
    );
  const batch = Promise.allSettled(createArray(3, () => sendCall("batch")));
  await Promise.all(createArray(20, () => sendCall("chat")));
  expect(loadline.status().pools[0]).toMatchObject({ depth: 2, waiting_for: "share" });
  controller.abort();
  await batch;
});

describe("retries", () => {
  test("wait for retry-after, stop at max_attempts, and are not repeated by the SDK", async () => {
    const provider = await startMockServer((response) => sendRateLimit(response, 80));
    const { fetch, collectRecords } = await createTestClient({
      policy: { pools: { [POOL]: { rpm: 60_000 } }, retry: { max_attempts: 3 } },
    });
    await expect(createOpenAiClient(provider.url, { fetch }).chat.completions.create(CHAT)).rejects.toMatchObject({
      code: "rate_limit_exceeded",
    });
    const [first, second, ...rest] = provider.received;
    expect(second.receivedAt - first.receivedAt).toBeGreaterThanOrEqual(80);
    expect(rest).toHaveLength(1);
    const sent = await collectRecords();
    expect(sent.map((record) => [record.attempt, record.final])).toEqual([
      [1, false],
      [2, false],
      [3, true],
    ]);
    expect(new Set(sent.map((record) => record.request_id)).size).toBe(1);
  });

  test.each(["billing", "daily", "oversize"] as const)("never follow a %s error", async (fault) => {
    const simulator = await startTestSimulator({ faults: [{ fault, rate: 1 }] });
    const { fetch, collectRecords } = await createTestClient({ policy: FAST_RETRY_POLICY });
    await expect(createOpenAiClient(simulator.url, { fetch }).chat.completions.create(CHAT)).rejects.toMatchObject({
      status: 429,
    });
    const error = await generateText({ model: createAiModel(simulator.url, fetch), prompt: "Hi" }).catch(
      (error) => error,
    );
    expect(APICallError.isInstance(error) && error.statusCode).toBe(429);
    expect(simulator.getStats().calls).toBe(2);
    expect(await collectRecords()).toMatchObject(createArray(2, () => ({ throttle_class: fault, final: true })));
  });

  test("are not made when retry-after exceeds max_elapsed", async () => {
    const provider = await startMockServer((response) => sendRateLimit(response, 30_000));
    const { fetch } = await createTestClient({ policy: { retry: { max_elapsed: "10s" } } });
    await expect(createOpenAiClient(provider.url, { fetch }).chat.completions.create(CHAT)).rejects.toMatchObject({
      status: 429,
    });
    expect(provider.received).toHaveLength(1);
  });

  test("share one budget in an outage", async () => {
    const provider = await startMockServer((response) => sendJson(response, 500, { error: { message: "Down" } }));
    const { fetch } = await createTestClient({
      policy: { pools: { [POOL]: { rpm: 600_000 } }, retry: { base_delay: 5, budget: 0.1 } },
    });
    await Promise.allSettled(
      createArray(100, () => createOpenAiClient(provider.url, { fetch }).chat.completions.create(CHAT)),
    );
    expect(provider.received.length).toBeGreaterThan(110);
    expect(provider.received.length).toBeLessThan(145);
  });

  test("end when the caller aborts", async () => {
    const controller = new AbortController();
    const provider = await startMockServer((response) => sendRateLimit(response, 30_000));
    const { loadline, fetch } = await createTestClient({ policy: {} });
    const call = createOpenAiClient(provider.url, { fetch })
      .chat.completions.create(CHAT, { signal: controller.signal })
      .catch((error) => error);
    await vi.waitFor(() => expect(loadline.status().shipping.buffered).toBe(1));
    controller.abort();
    expect((await call).message).toMatch(/aborted/);
  });

  test("of a failed connection or a timeout are not multiplied by the SDK", async () => {
    const { fetch, collectRecords } = await createTestClient({ policy: FAST_RETRY_POLICY });
    const unreachable = createOpenAiClient(`http://127.0.0.1:${await findFreePort()}`, { fetch });
    await expect(unreachable.chat.completions.create(CHAT)).rejects.toMatchObject({ code: "loadline_unreachable" });
    const unresponsive = await startMockServer(() => {});
    const timedOutCall = createOpenAiClient(unresponsive.url, { fetch, timeout: 300 }).chat.completions.create({
      ...CHAT,
      model: "other",
    });
    await expect(timedOutCall).rejects.toMatchObject({ code: "loadline_timed_out" });
    expect(unresponsive.received).toHaveLength(1);
    expect((await collectRecords()).map((record) => record.attempt)).toEqual([1, 2, 3, 4, 1]);
  });
});

test.each([
  [{ safety_factor: 90 }, "safety_factor"],
  [{ queue: { max_dept: 5 } }, "max_dept"],
  [{ retry: { max_elapsed: "soon" } }, "retry.max_elapsed: expected a duration"],
  [{ pools: { "gpt-4o": {} } }, "provider/account/model"],
])("rejects the policy %j and names the cause", (policy, message) => {
  expect(() => createLoadline({ policy: policy as Policy })).toThrow(message);
});
