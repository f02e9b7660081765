import { calculateBurnRate, type Objective, readIndicator } from "#lib/analysis/index.ts";
import { ceilTo, floorTo, MINUTE } from "#lib/util/index.ts";
import type { SignalLoader } from "./types.ts";

/** A source for each group of the rule's SLO. A window starts earlier by the group's lag, so late records count too. */
export const loadSloSignals: SignalLoader = async (store, { slo = "", conditionWindows }, { first, last, now }) => {
  const [row] = await store.sql<{ spec: string }[]>`select spec::text from slos where name = ${slo}`;
  if (!row) return [];
  const objective: Objective = JSON.parse(row.spec);
  const maxLag = ceilTo(store.lag.current.max_ms + MINUTE, MINUTE);
  const edges: number[] = [];
  for (const window of new Set([0, ...conditionWindows])) {
    for (let edge = floorTo(first - window - maxLag, MINUTE); edge <= last - window + MINUTE; edge += MINUTE)
      edges.push(edge);
  }
  const { groups } = await readIndicator(store, objective, edges, now);
  return groups.map(({ labels, lagMs, countRequests }) => ({
    labels: { slo, ...(labels as Record<string, string | null>) },
    read(signal, time, window) {
      const completeUntil = Math.min(time, now - lagMs);
      const counts = countRequests(floorTo(completeUntil, MINUTE) - window, time, time);
      return signal === "slo_bad_requests" ? counts.bad : calculateBurnRate(counts, objective.target);
    },
  }));
};
