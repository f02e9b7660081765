import { buildGroupLink, buildPageLink, buildSloLink, isAttemptDimension, isDimension } from "#lib/model/index.ts";
import { ceilTo, floorTo, MINUTE } from "#lib/util/index.ts";
import { pickLabels } from "./labels.ts";
import type { AlertLabels } from "./types.ts";

const PADDING_BEFORE_MS = 15 * MINUTE;
const PADDING_AFTER_MS = 5 * MINUTE;
const isPageLabel = (name: string) => isDimension(name) && !isAttemptDimension(name) && name !== "queue";

/** Links to the page for `labels`, with an absolute time range from before `onset` to after `end`. */
export function buildAlertLink(labels: AlertLabels, onset: number, end: number): string {
  const view = { from: floorTo(onset - PADDING_BEFORE_MS, MINUTE), to: ceilTo(end + PADDING_AFTER_MS, MINUTE) };
  if (labels.slo) return buildSloLink(labels.slo);
  return "sender" in labels
    ? buildPageLink("/sources")
    : buildGroupLink(pickLabels(labels, Object.keys(labels).filter(isPageLabel)), view);
}

export const buildIncidentLink = (id: string) => `/incidents/${id}`;
