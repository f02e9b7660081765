import { type CustomLabels, getCustomName, isLabelDimension, OVERFLOW_LABEL } from "#lib/model/index.ts";
import { toRecordDimension } from "../records/overflow.ts";
import type { RecordRow } from "../records/row.ts";
import { UNLISTED_COLUMN } from "../rollups/label-sets.ts";

/** Request and task measures share the cell of their successful attempts, although `status` does not apply to them. */
export const REQUEST_CELL_STATUS = 200;

/** Returns the custom labels under which the rollups count `row`. */
export function getRollupLabels({ record, overflowed }: RecordRow): CustomLabels | null {
  if (overflowed === null || record.custom_labels === null) return record.custom_labels;
  const labels = { ...record.custom_labels };
  for (const key in overflowed) {
    const dimension = toRecordDimension(key);
    if (!isLabelDimension(dimension)) continue;
    if (dimension !== key) delete labels[getCustomName(dimension)];
    labels[dimension === key ? getCustomName(dimension) : UNLISTED_COLUMN] = OVERFLOW_LABEL;
  }
  return labels;
}
