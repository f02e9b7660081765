import { useMemo } from "react";
import type { Dimension } from "#lib/model/index.ts";
import type { LabelList } from "#lib/query/index.ts";
import { useApi } from "./use-api.ts";

export const useLabelList = (enabled = true) => useApi<LabelList>("/api/v1/labels", { enabled });

/** Returns `builtIns`, then the custom labels and tenant attributes in use. Every filter and grouping control offers these. */
export function useDimensions(builtIns: readonly Dimension[], enabled = true): Dimension[] {
  const { data } = useLabelList(enabled);
  return useMemo(
    () => [
      ...builtIns,
      ...(data ? [...data.labels, ...data.attributes] : []).map(({ dimension }) => dimension as Dimension),
    ],
    [builtIns, data],
  );
}
