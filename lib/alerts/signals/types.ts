import type { Filter } from "#lib/model/index.ts";
import type { Store } from "#lib/query/index.ts";
import type { SignalName } from "../rules/signals.ts";
import type { AlertLabels, EvaluationPeriod } from "../types.ts";

/** A queue, sender, quota or budget. `read()` returns `null` if it has no data within the rule's window. */
export interface SignalSource {
  labels: AlertLabels;
  read(signal: SignalName, now: number, window: number): number | null;
}

export type SignalLoader = (
  store: Store,
  scope: { filter: Filter; window: number; slo?: string; conditionWindows: number[] },
  period: EvaluationPeriod,
) => Promise<SignalSource[]>;
