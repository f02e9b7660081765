import { setTimeout as sleep } from "node:timers/promises";
import type { Sql } from "postgres";
import { expect, test, vi } from "vitest";
import { LOCKS } from "#db/locks.ts";
import { runWithWriterLock } from "#ingest/writer/lock.ts";
import { ALL_TENANTS } from "#ingest/writer/partitions.ts";
import type { Logger } from "#lib/util/index.ts";
import { createTestDatabase } from "#test/support/database.ts";

/** Longer than a stalled session survives. */
const HOLD_MS = 4500;

const warn = vi.fn();
const runWrite = (sql: Sql, callback: () => Promise<void>) =>
  runWithWriterLock({ sql, writerSql: sql, log: { warn } as unknown as Logger }, ALL_TENANTS, async () => {}, callback);

const holdLock = (sql: Sql, lock: number, callback: () => Promise<void>) =>
  sql.begin(async (tx) => {
    await tx`select pg_advisory_xact_lock(${lock})`;
    await callback();
  });

test.concurrent.for([
  ["a slow write", runWrite],
  ["a migration", (sql: Sql, callback: () => Promise<void>) => holdLock(sql, LOCKS.writer, callback)],
] as const)("%s keeps the writer lock while another write waits", async ([, hold], { onTestFinished }) => {
  const { sql, close } = await createTestDatabase();
  onTestFinished(close);
  const events: string[] = [];
  let waiting: Promise<void> | undefined;
  await hold(sql, async () => {
    waiting = runWrite(sql, async () => void events.push("second"));
    await sleep(HOLD_MS);
    events.push("first");
  });
  await waiting;
  expect(events).toEqual(["first", "second"]);
});

test.concurrent("a stalled holder of the series lock is terminated", async ({ onTestFinished }) => {
  const { sql, close } = await createTestDatabase();
  onTestFinished(close);
  let write: Promise<void> | undefined;
  const stalled = holdLock(sql, LOCKS.series, () => {
    write = runWrite(sql, () => holdLock(sql, LOCKS.series, async () => {}));
    return write;
  });
  await expect(stalled).rejects.toThrow();
  await write;
  expect(warn.mock.calls).toEqual([[expect.stringContaining("Terminated a database session")]]);
});
