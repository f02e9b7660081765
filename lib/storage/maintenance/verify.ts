import type { TransactionSql } from "postgres";
import { withSnapshot } from "#db/citus.ts";
import { formatIsoTime, MINUTE, splitIntoBatches } from "#lib/util/index.ts";
import { aggregateRecord } from "../aggregation/record.ts";
import { aggregateRequest } from "../aggregation/request.ts";
import { addToTaskDays, aggregateTaskDays, type TaskDay } from "../aggregation/task-days.ts";
import type { StorageDependencies } from "../dependencies.ts";
import { ColumnAllocator } from "../encoding/typed-arrays.ts";
import { streamRecordRows } from "../records/read.ts";
import { type AttemptRow, groupByRequestId, isAttempt, splitIntoRequests } from "../records/row.ts";
import { RollupAccumulator } from "../rollups/accumulator.ts";
import { BUCKETS_PER_BATCH } from "../rollups/build.ts";
import { buildBlocks, listBlocks, streamBlocks } from "../rollups/combine.ts";
import { decodeBlock } from "../rollups/decoded-block.ts";
import { BASE_TIER, DERIVED_TIERS, type Tier } from "../rollups/tiers.ts";
import type { SeriesDictionary } from "../series/dictionary.ts";
import { Checksums } from "./checksums.ts";

export interface VerificationResult {
  ok: boolean;
  records: number;
  differences: { tier: string; ts: string; measures: string[] }[];
}

/** Reaggregates every record into `checksums`, one task at a time, and returns the record count. */
async function addRecords(tx: TransactionSql, dictionary: SeriesDictionary, checksums: Checksums): Promise<number> {
  let accumulator = new RollupAccumulator(dictionary);
  let request: AttemptRow[] = [];
  let task: TaskDay[] = [];
  let taskKey: number | null = null;
  const endRequest = () => {
    for (const rows of groupByRequestId(request))
      for (const requestRows of splitIntoRequests(rows)) aggregateRequest(accumulator, requestRows, 1);
    request = [];
  };

  let recordCount = 0;
  for await (const rows of streamRecordRows(dictionary, tx`select * from records order by task_key, request_key`)) {
    for (const row of rows) {
      if (row.request_key === null || row.request_key !== request[0]?.request_key) endRequest();
      if (row.task_key !== taskKey) {
        aggregateTaskDays(accumulator, task, 1);
        [task, taskKey] = [[], row.task_key];
      }
      aggregateRecord(accumulator, row, 1);
      if (isAttempt(row)) request.push(row);
      if (row.task_key !== null) addToTaskDays(task, [row]);
    }
    recordCount += rows.length;
    await checksums.add(accumulator, 1);
    accumulator = new RollupAccumulator(dictionary);
  }
  endRequest();
  aggregateTaskDays(accumulator, task, 1);
  await checksums.add(accumulator, 1);
  return recordCount;
}

/** Subtracts a tier's stored blocks and, if it is derived, adds what its source gives now. */
async function addTier(
  tx: TransactionSql,
  storage: StorageDependencies,
  tier: Tier,
  checksums: Checksums,
): Promise<void> {
  const { grain, source } = tier;
  const referenceTier = tier.isOptional ? tier : BASE_TIER;
  const rows = await tx<{ start: number }[]>`
    select distinct bucket - bucket % ${grain} as start from rollups where tier in (${referenceTier.id}, ${tier.id})
    except select bucket from stale_buckets where grain = ${grain} and ${source !== null}`;
  const starts = rows.map(({ start }) => start).filter((start) => start >= storage.cutoffs.retentionCutoff);
  for (const batch of splitIntoBatches(
    starts.sort((a, b) => a - b),
    BUCKETS_PER_BATCH[grain] ?? 1,
  )) {
    for await (const blocks of streamBlocks(tx, await listBlocks(tx, tier, batch, 1), tier.measures))
      for (const block of blocks) checksums.addBlock(block, tier.measures, -1);
    if (!source) continue;
    for await (const block of buildBlocks(
      tx,
      storage.dictionary,
      [{ ...tier, isOptional: undefined, minSourceBytes: 0 }],
      batch,
    ))
      checksums.addBlock(decodeBlock(block, tier.measures, new ColumnAllocator()), tier.measures, 1);
  }
}

/** Recomputes the base tier from the records, and each other tier from its source, in one snapshot. */
export async function verifyRollups(storage: StorageDependencies): Promise<VerificationResult> {
  const result: VerificationResult = { ok: true, records: 0, differences: [] };
  await withSnapshot(storage.sql, async (tx) => {
    await tx`select set_config('jit', 'off', true), set_config('cursor_tuple_fraction', '1', true)`;
    for (const tier of [BASE_TIER, ...DERIVED_TIERS]) {
      const checksums = new Checksums();
      if (tier === BASE_TIER) result.records = await addRecords(tx, storage.dictionary, checksums);
      await addTier(tx, storage, tier, checksums);
      const name = tier === BASE_TIER ? "base" : `${tier.cube.name} ${tier.grain}m`;
      for (const { bucket, measures } of checksums.listDifferences()) {
        if (bucket >= Math.max(storage.cutoffs.retentionCutoff, storage.cutoffs.measuredFrom))
          result.differences.push({ tier: name, ts: formatIsoTime(bucket * MINUTE), measures });
      }
    }
  });
  return { ...result, ok: result.differences.length === 0 };
}
