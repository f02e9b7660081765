import { CHARGES, type Series } from "#lib/model/index.ts";
import type { IntegerColumn } from "../encoding/typed-arrays.ts";
import type { CellSelection } from "./cell-keys.ts";
import type { MeasureCells } from "./cells.ts";

/** Records each pool's total in a one-minute load block as a candidate peak, in the cell of the pool's first series. */
export function addPeaks(
  { block, sources, targets, from, to }: CellSelection,
  cells: MeasureCells,
  getSeries: (cell: number) => Series,
): void {
  const indexesByPool = new Map<string | null, number[]>();
  for (let index = from; index < to; index++) {
    const { kind, pool } = getSeries(targets[index]!);
    if (kind === "load") indexesByPool.getOrInsert(pool, []).push(index);
  }
  for (const charge of CHARGES) {
    const amounts = block.measures.get(`charged_${charge}`) as IntegerColumn | null | undefined;
    for (const indexes of indexesByPool.values()) {
      const total = indexes.reduce((sum, index) => sum + (amounts?.[sources[index]!] ?? 0), 0);
      cells.getHistogram(`peak_${charge}`).addExtreme(targets[indexes[0]!]!, total, 1);
    }
  }
}
