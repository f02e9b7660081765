import { useSearchParams } from "next/navigation";
import { useMemo } from "react";
import {
  type Dimension,
  escapeLabel,
  type Filter,
  getExclusionParam,
  isDimension,
  unescapeLabel,
} from "#lib/model/index.ts";
import { updateUrl } from "./update-url.ts";

const getParamDimension = (key: string) => key.replace(/^not_/, "");
const isFilterParam = (key: string) => isDimension(getParamDimension(key));

function addValue(key: string, oppositeKey: string, value: string | null): void {
  updateUrl((params) => {
    params.delete(oppositeKey);
    if (!params.has(key, escapeLabel(value))) params.append(key, escapeLabel(value));
  });
}

const FILTER_ACTIONS = {
  include: (dimension: Dimension, value: string | null) => addValue(dimension, getExclusionParam(dimension), value),
  exclude: (dimension: Dimension, value: string | null) => addValue(getExclusionParam(dimension), dimension, value),
  remove: (dimension: Dimension, value: string | null) =>
    updateUrl((params) => {
      for (const key of [dimension, getExclusionParam(dimension)]) params.delete(key, escapeLabel(value));
    }),
  clear: () =>
    updateUrl((params) => {
      for (const key of [...params.keys()].filter(isFilterParam)) params.delete(key);
    }),
};

/** The filter in the URL: `?tenant=a&tenant=b&not_route=c&labels.environment=prod`. */
export function useFilter() {
  const filterQuery = new URLSearchParams([...useSearchParams()].filter(([key]) => isFilterParam(key))).toString();

  return useMemo(() => {
    const params = new URLSearchParams(filterQuery);
    const filter: Filter = {};
    for (const key of params.keys()) {
      const dimension = getParamDimension(key) as Dimension;
      filter[dimension] = params.has(dimension)
        ? params.getAll(dimension).map(unescapeLabel)
        : { not: params.getAll(key).map(unescapeLabel) };
    }
    return { filter, filtered: Object.keys(filter).length > 0, ...FILTER_ACTIONS };
  }, [filterQuery]);
}
