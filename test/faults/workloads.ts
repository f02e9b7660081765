import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { DAY, formatIsoTime, HOUR } from "#lib/util/time.ts";
import type { ApiResponse, createApiClient } from "#test/support/api.ts";
import { FAULT_TEST_TIMEOUT_MS, POLL_OPTIONS } from "./support.ts";

/** More than one transaction of a repricing, so that a kill can interrupt it half done. */
const FIRST_IMPORT_ROWS = 2500;
const ROWS_PER_IMPORT = 20;
const RETAINED_IMPORT_INTERVAL = 20;
const INPUT_TOKENS_PER_ROW = 1000;
const IMPORTED_MODEL = { provider: "openai", model: "imported-model" };
const GOVERNOR_COUNT = 3;
const LEASED_RPM = 600;

/**
 * Keeps importing files, removing some, changing their model's price and renewing leases. Each request is retried
 * until it succeeds, so the final state is known exactly.
 */
export function startWorkloads(api: ReturnType<typeof createApiClient>) {
  const startedAt = Date.now();
  const unexpectedResponses: ApiResponse[] = [];
  const allowances: object[] = Array.from({ length: GOVERNOR_COUNT }, () => ({}));
  /** The workloads that are waiting for a response. */
  const pending = new Set<"imports" | "leases">();
  let [retainedImportCount, attempts, inputPrice] = [0, 0, 0];
  let [isStopping, isAborted] = [false, false];

  async function sendWithRetry(sendRequest: () => Promise<ApiResponse>, expectedStatuses: number[]) {
    while (!isAborted) {
      const response = await sendRequest().catch(() => null);
      if (response && response.status !== 503) {
        if (!expectedStatuses.includes(response.status)) unexpectedResponses.push(response);
        return response.body;
      }
      await sleep(100);
    }
  }

  async function importFile(index: number) {
    const rows = Array.from({ length: index === 0 ? FIRST_IMPORT_ROWS : ROWS_PER_IMPORT }, (_, row) =>
      // Pairs of equal rows, which only their position in the file distinguishes.
      JSON.stringify({
        ...IMPORTED_MODEL,
        ts: startedAt - HOUR - index * ROWS_PER_IMPORT + (row >> 1),
        status: 200,
        input_tokens: INPUT_TOKENS_PER_ROW,
        output_tokens: 0,
      }),
    );
    const result = await sendWithRetry(() => api.post("/api/v1/import", rows.join("\n")), [200]);
    // A retry gets 404 if the first removal was committed.
    if (index % RETAINED_IMPORT_INTERVAL > 0)
      return sendWithRetry(() => api.delete(`/api/v1/imports/${result?.id}`), [204, 404]);
    retainedImportCount++;
    attempts += rows.length;
  }

  async function changePrice(index: number) {
    inputPrice = index + 1;
    const price = { ...IMPORTED_MODEL, input_mtok: inputPrice, output_mtok: 0 };
    await sendWithRetry(() => api.post("/api/v1/prices", price), [200, 201]);
  }

  async function renewLeases() {
    for (const [index, held] of allowances.entries()) {
      const pool = {
        pool: "openai/leased/gpt-4o",
        safety_factor: 1,
        policy_limits: { rpm: LEASED_RPM },
        held,
        flows: [{ demand: { rpm: LEASED_RPM } }],
      };
      const name = `governor-${index}`;
      const lease = await sendWithRetry(() => api.put(`/api/v1/leases/${name}`, { name, pools: [pool] }), [200]);
      allowances[index] = lease?.pools?.[0].allowance ?? {};
    }
    return allowances;
  }

  async function runLoop(
    runStep: (index: number) => Promise<unknown>,
    intervalMs: number,
    workload?: "imports" | "leases",
  ) {
    for (let index = 0; !isStopping; index++) {
      if (workload) pending.add(workload);
      await runStep(index);
      if (workload) pending.delete(workload);
      await sleep(intervalMs);
    }
  }

  const loops = Promise.all([
    runLoop(importFile, 10, "imports"),
    runLoop(changePrice, 300),
    runLoop(renewLeases, 10, "leases"),
  ]);
  onTestFinished(async () => {
    isStopping = isAborted = true;
    await loops;
  }, FAULT_TEST_TIMEOUT_MS);

  return {
    pending,
    /** Stops, and expects each retained import once at the last price, and the limit divided equally. */
    async expectExactResults() {
      isStopping = true;
      await loops;
      expect(unexpectedResponses).toEqual([]);
      expect((await api.get("/api/v1/imports")).body.imports).toHaveLength(retainedImportCount);
      const query = {
        metrics: ["attempts", "cost_usd"],
        from: formatIsoTime(startedAt - DAY),
        to: formatIsoTime(startedAt + DAY),
        filter: { model: [IMPORTED_MODEL.model] },
      };
      await expect
        .poll(async () => (await api.post("/api/v1/query", query)).body.rows, POLL_OPTIONS)
        .toEqual([{ attempts, cost_usd: expect.closeTo((attempts * INPUT_TOKENS_PER_ROW * inputPrice) / 1e6, 6) }]);
      await expect
        .poll(renewLeases, POLL_OPTIONS)
        .toEqual(Array(GOVERNOR_COUNT).fill({ rpm: expect.closeTo(LEASED_RPM / GOVERNOR_COUNT, 0) }));
    },
  };
}
