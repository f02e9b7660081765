import { HOUR } from "#lib/util/index.ts";
import type { CloseReason, OpenState } from "../types.ts";

/** The result of evaluating one group: conditions met, conclusively not met, or too little traffic to decide. */
export type EvaluationResult = "met" | "clear" | "no_data";

export interface AlertState {
  activeAt: number;
  firedAt: number | null;
  /** The time of the first of the current consecutive `clear` results. */
  clearSince: number | null;
  noDataSince: number | null;
}

export interface RuleTiming {
  for: number;
  keepFiringFor: number;
}

/** A pending alert ends as `dropped`, without a notification. */
export type AlertEndReason = Exclude<CloseReason, "rule_changed"> | "dropped";

export const NO_DATA_TIMEOUT_MS = HOUR;

export const getOpenState = ({ firedAt, noDataSince }: AlertState): OpenState =>
  firedAt === null ? "pending" : noDataSince === null ? "firing" : "no_data";

/** Steps one group's alert. It returns the same object when nothing changed, and `null` while there is no alert. */
export function advanceAlertState(
  alert: AlertState | null,
  result: EvaluationResult,
  timing: RuleTiming,
  now: number,
): AlertState | AlertEndReason | null {
  if (alert === null || alert.firedAt === null) {
    if (result !== "met") return alert && "dropped";
    const pending = alert ?? { activeAt: now, firedAt: null, clearSince: null, noDataSince: null };
    return now - pending.activeAt >= timing.for ? { ...pending, firedAt: now } : pending;
  }
  if (result === "no_data") {
    if (alert.noDataSince === null) return { ...alert, noDataSince: now };
    return now - alert.noDataSince >= NO_DATA_TIMEOUT_MS ? "no_data" : alert;
  }
  const clearSince = result === "clear" ? (alert.clearSince ?? now) : null;
  if (clearSince !== null && now - clearSince >= timing.keepFiringFor) return "recovered";
  return clearSince === alert.clearSince && alert.noDataSince === null
    ? alert
    : { ...alert, clearSince, noDataSince: null };
}
