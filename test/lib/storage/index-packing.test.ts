import { expect, test } from "vitest";
import { isDistributed } from "#db/citus.ts";
import { packIndexes } from "#db/pack-indexes.ts";
import { getPartitionName } from "#db/partitions.ts";
import { toEpochDay } from "#lib/storage/epoch.ts";
import { listDaysToPack, packFinishedDays } from "#lib/storage/maintenance/packing.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { DAY, SECOND } from "#lib/util/time.ts";
import { createAttempt, expectVerified, sendRecords, setUpEmptyServer, T0 } from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const OLD_DAY = toEpochDay(T0 - 3 * DAY);

const createHistory = (from: number, to: number) =>
  Array.from({ length: to - from }, (_, index) =>
    createAttempt((-3 * DAY) / SECOND, {
      id: `${from + index}`,
      request_id: `r${from + index}`,
      task_id: `t${from + index}`,
    }),
  );

const readIndexStatistics = () => server.db.sql`
  select count(*)::int as count, bool_and(indisvalid) as valid, sum(pg_relation_size(indexrelid))::int as bytes
  from pg_index where indrelid = ${getPartitionName(OLD_DAY)}::regclass`;

test("a finished day's indexes are packed once it is quiet, after an interruption too, and again when it grows", async ({
  skip,
}) => {
  const { db } = server;
  skip(await isDistributed(db.sql), "indexes on Citus workers are not packed");
  await sendRecords(server, createHistory(0, 12_000));
  await packFinishedDays(db, Date.now());
  expect(await listDaysToPack(db, Date.now())).toEqual([OLD_DAY]);
  await buildRollups(server.services.store, Infinity);
  const [unpacked] = await readIndexStatistics();

  // A rebuild waits for open snapshots, which holds it until it is stopped.
  await db.sql.begin("isolation level repeatable read", async (tx) => {
    await tx`select 1`;
    const stop = new AbortController();
    const packing = packIndexes(db.url, OLD_DAY, stop.signal);
    await expect.poll(readIndexStatistics, { timeout: 10 * SECOND }).toMatchObject([{ valid: false }]);
    expect(await sendRecords(server, createHistory(11_999, 12_001))).toMatchObject({ accepted: 1, duplicates: 1 });
    stop.abort();
    await packing;
  });

  await buildRollups(server.services.store, Infinity);
  await packFinishedDays(db, Date.now());
  const [packed] = await readIndexStatistics();
  expect(packed).toMatchObject({ count: unpacked!.count, valid: true });
  expect(packed!.bytes).toBeLessThan(0.85 * unpacked!.bytes);
  expect(await listDaysToPack(db, Date.now())).toEqual([]);

  expect(await sendRecords(server, createHistory(11_000, 16_000))).toMatchObject({ accepted: 3999, duplicates: 1001 });
  expect(await listDaysToPack(db, Date.now())).toEqual([OLD_DAY]);
  await expectVerified(server);
});
