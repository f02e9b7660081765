import type { RecordRow, RollupAccumulator } from "#lib/storage/index.ts";
import type { OverLimitRequestIds } from "./over-limit-ids.ts";
import type { StoredRows } from "./stored-rows.ts";

/** The rows that one write removes and adds, and the resulting change to the rollups. */
export class ChangeSet {
  readonly removed = new Set<RecordRow>();
  readonly added = new Set<RecordRow>();
  /** A row was merged or moved, so the change may affect tasks that the input rows do not reference. */
  hasReplacedRows = false;
  readonly stored: StoredRows;
  readonly accumulator: RollupAccumulator;
  readonly overLimitIds: OverLimitRequestIds;

  constructor(stored: StoredRows, accumulator: RollupAccumulator, overLimitIds: OverLimitRequestIds) {
    this.overLimitIds = overLimitIds;
    this.stored = stored;
    this.accumulator = accumulator;
  }

  /** Removes `row`, whether it is stored or pending. */
  removeRow(row: RecordRow): void {
    this.hasReplacedRows = true;
    if (!this.added.delete(row)) this.removed.add(row);
  }

  /** Returns the `rows` that have not been removed. */
  filterRetained<Retained extends RecordRow>(rows: readonly Retained[]): Retained[] {
    return rows.filter((row) => !this.removed.has(row));
  }
}
