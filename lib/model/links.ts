import { formatIsoTime } from "#lib/util/pure.ts";
import type { Dimension } from "./dimensions.ts";
import type { Filter } from "./filter.ts";

/** A page's time range and filter. `from` and `to` (epoch ms) fix the range; `range` is relative to now. */
export interface PageView {
  from?: number | null;
  to?: number | null;
  range?: string | null;
  timeZone?: string | null;
  filter?: Filter;
}

export const TIME_ZONE_PARAM = "tz";

// Browsers drop empty, `.` and `..` path segments however they are encoded, so those get a leading `~`.
const DOT_SEGMENT_PATTERN = /^~*\.{0,2}$/;

/** Escapes a label value for use in a URL; `null` becomes `~`. */
export const escapeLabel = (value: string | null) =>
  DOT_SEGMENT_PATTERN.test(value ?? "") ? `~${value ?? ""}` : `${value}`;
export const unescapeLabel = (text: string) => (DOT_SEGMENT_PATTERN.test(text) ? text.replace("~", "") : text) || null;

const encodePathSegment = (value: string | null) => encodeURIComponent(escapeLabel(value));

/** The label in a page's path: everything after the first segment. */
export function parsePathLabel(pathname: string): string | null {
  const segments = pathname.split("/").slice(2);
  return segments.map((text) => unescapeLabel(decodeURIComponent(text)) ?? "").join("/") || null;
}

/** The query parameter that excludes a label's values. */
export const getExclusionParam = (dimension: Dimension) => `not_${dimension}` as const;

export function buildPageLink(path: string, view: PageView = {}, extraParams: Record<string, string> = {}): string {
  const params = new URLSearchParams(extraParams);
  if (view.from != null && view.to != null) {
    params.set("from", formatIsoTime(view.from));
    params.set("to", formatIsoTime(view.to));
  } else if (view.range) params.set("range", view.range);
  if (view.timeZone) params.set(TIME_ZONE_PARAM, view.timeZone);
  for (const [dimension, condition] of Object.entries(view.filter ?? {})) {
    const [key, values] = Array.isArray(condition)
      ? [dimension, condition]
      : [getExclusionParam(dimension as Dimension), condition.not];
    for (const value of values) params.append(key, escapeLabel(value));
  }
  const query = params.toString().replaceAll("%3A", ":");
  return query ? `${path}?${query}` : path;
}

export const buildPoolLink = (pool: string, view?: PageView) =>
  buildPageLink(`/pools/${pool.split("/").map(encodePathSegment).join("/")}`, view);
export const buildProviderLink = (provider: string, view?: PageView) =>
  buildPageLink(`/providers/${encodePathSegment(provider)}`, view);
export const buildTenantLink = (tenant: string | null, view?: PageView) =>
  buildPageLink(`/tenants/${encodePathSegment(tenant)}`, view);
export const buildSloLink = (name: string) => `/slos/${encodePathSegment(name)}`;
export const buildRequestsLink = (view?: PageView) => buildPageLink("/requests", view);

/** Looks up a provider request id, request id or task id. */
export const buildRequestLink = (id: string) => buildPageLink("/requests", {}, { q: id });

/** Links to the most specific page for `labels` (pool, tenant, then provider), with the other labels as its filter. */
export function buildGroupLink(labels: Partial<Record<Dimension, string | null>>, view: PageView = {}): string {
  const buildViewWithout = (omittedDimension?: Dimension): PageView => {
    const otherLabels = Object.entries(labels).filter(([dimension]) => dimension !== omittedDimension);
    return {
      ...view,
      filter: { ...view.filter, ...Object.fromEntries(otherLabels.map(([key, value]) => [key, [value]])) },
    };
  };
  if (labels.pool) return buildPoolLink(labels.pool, buildViewWithout("pool"));
  if (labels.tenant) return buildTenantLink(labels.tenant, buildViewWithout("tenant"));
  if (labels.provider) return buildProviderLink(labels.provider, buildViewWithout("provider"));
  return buildPageLink("/", buildViewWithout());
}
