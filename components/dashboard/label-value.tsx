"use client";

import clsx from "clsx";
import { ListFilter } from "lucide-react";
import { usePathname, useSearchParams } from "next/navigation";
import { useCallback } from "react";
import { Link } from "#components/ui/link.tsx";
import { type Dimension, escapeLabel, getExclusionParam, isCustomDimension } from "#lib/model/index.ts";
import { formatLabel } from "#lib/util/pure.ts";
import { useDashboard } from "./use-dashboard.ts";

/** Returns a builder of this page's URL filtered to one value; it yields `undefined` for an unsupported dimension. */
function useFilterLink() {
  const [pathname, search] = [usePathname(), useSearchParams()];
  const { dimensions } = useDashboard();
  return useCallback(
    (dimension: Dimension, value: string | null) => {
      if (!dimensions.includes(dimension) && !isCustomDimension(dimension)) return undefined;
      const params = new URLSearchParams(search);
      params.set(dimension, escapeLabel(value));
      params.delete(getExclusionParam(dimension));
      return `${pathname}?${params}`;
    },
    [pathname, search, dimensions],
  );
}

/** Returns a builder of a label value's URL: its detail page if it has one, otherwise this page filtered by it. */
export function useLabelLink() {
  const { getDetailLink } = useDashboard();
  const getFilterLink = useFilterLink();
  return useCallback(
    (dimension: Dimension, value: string | null) => getDetailLink(dimension, value) ?? getFilterLink(dimension, value),
    [getDetailLink, getFilterLink],
  );
}

/**
 * Returns a renderer of label values. A value links to its detail page, with a filter link beside it, or else filters
 * this page. It is a hook so that a table subscribes to the URL once instead of once per cell.
 */
export function useLabelValue() {
  const { getDetailLink } = useDashboard();
  const getFilterLink = useFilterLink();

  return (dimension: Dimension, inputValue: string | null | undefined) => {
    const value = inputValue ?? null;
    const text = formatLabel(value);
    const detailHref = getDetailLink(dimension, value);
    const filterHref = getFilterLink(dimension, value);
    const href = detailHref ?? filterHref;
    if (!href) return text;
    return (
      <span className="flex min-w-0 items-center gap-0.5">
        <Link
          href={href}
          scroll={Boolean(detailHref)}
          title={text}
          className={clsx("quiet-link max-w-48 truncate leading-6 sm:max-w-80", value === null && "text-muted")}
        >
          {text}
        </Link>
        {detailHref && filterHref && (
          <Link
            href={filterHref}
            scroll={false}
            title="Filter this page"
            aria-label={`Filter by ${text}`}
            className="grid size-6 shrink-0 place-items-center rounded text-muted opacity-0 hover:text-accent focus-visible:opacity-100 group-hover/row:opacity-100 max-md:hidden"
          >
            <ListFilter className="size-3.5" />
          </Link>
        )}
      </span>
    );
  };
}
