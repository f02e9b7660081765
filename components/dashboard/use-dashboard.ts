import { createContext, useContext, useMemo } from "react";
import { omitFilter, pickFilter, TRAFFIC_DIMENSIONS } from "#components/view/dimensions.ts";
import { useFilter } from "#components/view/use-filter.ts";
import { useRange } from "#components/view/use-range.ts";
import { buildPoolLink, buildProviderLink, buildTenantLink, type Dimension, type Filter } from "#lib/model/index.ts";

interface DashboardScope {
  /** What the page is about, such as one pool. */
  subject: Filter;
  /** The labels that its filter may use. */
  dimensions: Dimension[];
}

export const DashboardScopeContext = createContext<DashboardScope>({ subject: {}, dimensions: TRAFFIC_DIMENSIONS });

/** The range and filter shared by a dashboard's panels: those in the URL, combined with the page's `subject`. */
export function useDashboard() {
  const { subject, dimensions } = useContext(DashboardScopeContext);
  const rangeState = useRange();
  const { filter: urlFilter } = useFilter();

  return useMemo(() => {
    const selectedFilter = pickFilter(urlFilter, dimensions);
    const filter = { ...selectedFilter, ...subject };
    const trafficFilter = pickFilter(filter, TRAFFIC_DIMENSIONS);
    /** The URL of a value's detail page, if any. Pool links drop the filter, to show the pool's other consumers. */
    const getDetailLink = (dimension: Dimension, value: string | null) => {
      if (dimension === "tenant")
        return buildTenantLink(value, { ...rangeState.view, filter: omitFilter(trafficFilter, "tenant") });
      if (value === null) return undefined;
      if (dimension === "pool") return buildPoolLink(value, rangeState.view);
      return dimension === "provider" ? buildProviderLink(value, rangeState.view) : undefined;
    };
    return { ...rangeState, filter, filtered: Object.keys(selectedFilter).length > 0, dimensions, getDetailLink };
  }, [subject, dimensions, rangeState, urlFilter]);
}
