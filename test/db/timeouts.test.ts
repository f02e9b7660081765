import { expect, onTestFinished, test, vi } from "vitest";
import { QUERY_TIMEOUT_SECONDS } from "#db/connect.ts";
import { copyInto } from "#db/copy.ts";
import { isDatabaseOutage } from "#db/outage.ts";
import { horizons } from "#db/schema/rollups.ts";
import { readCursor } from "#db/stream-timeout.ts";
import { runBuilderTransaction } from "#lib/storage/rollups/build.ts";
import { createTestDatabase } from "#test/support/database.ts";

test.each(["COPY", "cursor"])("a blocked %s times out as an outage, and releases the builder lock", async (kind) => {
  const { sql, close } = await createTestDatabase();
  onTestFinished(close);
  const setTimeoutSpy = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => setTimeoutSpy.mockRestore());

  await sql.begin(async (blocker) => {
    await blocker`lock table horizons`;
    let expireTimeout: (() => void) | undefined;
    const outcome = runBuilderTransaction(sql, (tx) => {
      setTimeoutSpy.mockClear();
      const result =
        kind === "COPY"
          ? copyInto(tx, horizons, [1], (minute) => ({ minute }))
          : readCursor(tx`select * from horizons`, 10).next();
      expireTimeout = setTimeoutSpy.mock.calls.find(([, delayMs]) => delayMs === QUERY_TIMEOUT_SECONDS * 1000)?.[0];
      return result;
    }).catch((error) => error);
    await expect
      .poll(
        async () => (await blocker`select from pg_locks where not granted and relation = 'horizons'::regclass`).length,
      )
      .toBe(1);
    expireTimeout!();
    expect(isDatabaseOutage(await outcome)).toBe(true);
  });
  await runBuilderTransaction(sql, (tx) => copyInto(tx, horizons, [2], (minute) => ({ minute })));
  expect(await sql`select minute from horizons`).toEqual([{ minute: 2 }]);
});
