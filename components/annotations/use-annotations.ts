import { useMemo } from "react";
import type { ChartMark } from "#components/charts/types.ts";
import { useApi } from "#components/data/use-api.ts";
import { serializeRange } from "#components/data/use-metrics.ts";
import { isValueAllowed } from "#components/view/dimensions.ts";
import { getSlowRefreshInterval, type PageRange } from "#components/view/range.ts";
import type { Dimension, Filter } from "#lib/model/index.ts";
import type { Annotation } from "#lib/query/index.ts";

export const buildAnnotationLink = (id: string) => `/annotations/${id}`;

/** Whether some traffic could match both filters. */
const canFiltersOverlap = (a: Filter, b: Filter) =>
  Object.entries(a).every(
    ([dimension, values]) =>
      !Array.isArray(values) || values.some((value) => isValueAllowed(b, dimension as Dimension, value)),
  );

/** The annotations in `range` that concern traffic matching `filter`, as flags that link to their comparison. */
export function useAnnotationMarks(range: PageRange, filter: Filter, enabled: boolean): ChartMark[] {
  const path = `/api/v1/annotations?${new URLSearchParams(serializeRange(range))}`;
  const annotations = useApi<{ annotations: Annotation[] }>(path, { refresh: getSlowRefreshInterval(range), enabled })
    .data?.annotations;
  return useMemo(
    () =>
      (annotations ?? [])
        .filter(
          (annotation) => canFiltersOverlap(annotation.filter, filter) && canFiltersOverlap(filter, annotation.filter),
        )
        .map(({ id, ts, text }) => ({
          from: Date.parse(ts),
          to: Date.parse(ts),
          label: text,
          tone: "info",
          href: buildAnnotationLink(id),
        })),
    [annotations, filter],
  );
}
