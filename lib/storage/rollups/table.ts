import type { TransactionSql } from "postgres";
import { copyInto } from "#db/copy.ts";
import { rollups } from "#db/schema/rollups.ts";
import { MEASURES } from "#lib/model/index.ts";
import { sumBy } from "#lib/util/index.ts";
import type { RollupBlock } from "./block.ts";

const measureLabelBytes = ({ labels }: RollupBlock) =>
  sumBy(Object.values(labels ?? {}), (column) => sumBy(column, ({ length }) => length));

/** The stored size of `block`, without PostgreSQL's overhead. */
export const measureBlockBytes = (block: RollupBlock) =>
  block.series.length + measureLabelBytes(block) + sumBy(MEASURES, (measure) => block[measure]?.length ?? 0);

export function insertBlocks(
  tx: TransactionSql,
  blocks: readonly RollupBlock[],
  getPart: (block: RollupBlock) => number,
): Promise<void> {
  const usedMeasures = MEASURES.filter((measure) => blocks.some((block) => block[measure]));
  return copyInto(tx, rollups, blocks, (block) => {
    const { tier, bucket, retracts, series, labels } = block;
    const measures = Object.fromEntries(usedMeasures.map((measure) => [measure, block[measure]]));
    return {
      tier,
      bucket,
      part: getPart(block),
      bytes: measureBlockBytes(block),
      retracts,
      series,
      labels,
      ...measures,
    };
  });
}
