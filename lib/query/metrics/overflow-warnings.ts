import { type Dimension, type GroupLabels, getFilteredDimensions, OVERFLOW_LABEL } from "#lib/model/index.ts";
import { findOverflowedDimensions, type StorageDependencies, toEpochDay } from "#lib/storage/index.ts";
import { formatIsoTime, MINUTE } from "#lib/util/index.ts";
import type { TimelineRequest } from "./timeline.ts";
import type { QueryWarning } from "./warnings.ts";

const hasOverflowGroup = (dimension: Dimension, labels: GroupLabels) =>
  dimension === "pool" ? labels.pool?.includes(OVERFLOW_LABEL) : labels[dimension] === OVERFLOW_LABEL;

/** Explains how `(other)` affects the `groups` that a request returned: as a group, or by making its filter inexact. */
export async function listOverflowWarnings(
  { sql, cutoffs }: StorageDependencies,
  { edges, group_by, filter }: TimelineRequest,
  groups: readonly { labels: GroupLabels }[],
): Promise<QueryWarning[]> {
  const [from = 0, to = 0] = [edges[0], edges.at(-1)];
  const cutoff = cutoffs.retentionCutoff * MINUTE;
  const end = Math.min(to, cutoff);
  const filtered = from < end ? getFilteredDimensions(filter) : [];
  const inexact = await findOverflowedDimensions(sql, filtered, toEpochDay(from), toEpochDay(end - 1));
  return [
    ...group_by
      .filter((dimension) => groups.some(({ labels }) => hasOverflowGroup(dimension, labels)))
      .map((dimension) => ({
        code: "overflow_group" as const,
        dimension,
        message: `Values of ${dimension} past the cardinality limit are counted under ${OVERFLOW_LABEL}, so its other groups may be incomplete. Filter by a value for its exact figures.`,
      })),
    ...inexact.dimensions.map((dimension) => ({
      code: "overflow_filter" as const,
      dimension,
      message: `The filter on ${dimension} is not exact before ${formatIsoTime(cutoff)}: values past the cardinality limit were counted under ${OVERFLOW_LABEL}, and their raw records have expired.`,
    })),
  ];
}
