import { Grouping } from "#lib/model/index.ts";
import type { Store } from "#lib/query/index.ts";
import { CUBES, scanRollups, toEpochMinute } from "#lib/storage/index.ts";
import { MINUTE, SECOND, sumBy, type TimeRange } from "#lib/util/index.ts";
import {
  BASELINE_MS,
  DEMAND_MEASURES,
  EXCLUDE_GATEWAY_FILTER,
  getOfferedRequests,
  getOfferedTokens,
  readPoolMinutes,
} from "./minutes.ts";
import type { EpisodeContributor } from "./types.ts";

const LABELS = ["tenant", "workload", "route"] as const;
/** A contributor's added demand is at least this share of all added demand, and of the pool's demand. */
const MIN_EXCESS_SHARE = 0.2;
const MIN_DEMAND_SHARE = 0.1;
/** Minimum growth in standard errors, which prevents false positives in low-traffic pools. */
const MIN_Z_SCORE = 3;
const MAX_CONTRIBUTORS_PER_LABEL = 3;

/** Totals before the episode, and during it. */
interface PeriodTotals {
  amounts: [number, number];
  requests: [number, number];
}

const createTotals = (): PeriodTotals => ({ amounts: [0, 0], requests: [0, 0] });

/** Returns the growth of the amount per minute, and its standard error if requests arrive as a Poisson process. */
function calculateExcess({ amounts, requests }: PeriodTotals, lengths: readonly [number, number]) {
  const getRate = (period: 0 | 1) => amounts[period] / lengths[period];
  const getVariance = (period: 0 | 1) => getRate(period) ** 2 / Math.max(1, requests[period]);
  return { excess: getRate(1) - getRate(0), standardError: Math.sqrt(getVariance(0) + getVariance(1)) };
}

/** Ranks the tenants, workloads and routes by the demand that they added during `run`. Empty if the pool was idle before. */
export async function readContributors(
  store: Store,
  run: TimeRange & { pool: string },
  byTokens: boolean,
  now: number,
): Promise<EpisodeContributor[]> {
  const [firstMinute] = await readPoolMinutes(store, run.pool, { from: run.from - BASELINE_MS, to: run.from });
  if (!firstMinute) return [];
  const { merges } = await store.settings.getSnapshot();
  const grouping = new Grouping(LABELS, { pool: [run.pool], ...EXCLUDE_GATEWAY_FILTER }, merges);
  const { cells, groups, starts } = await scanRollups(store, {
    cube: CUBES.all,
    edges: [run.from - BASELINE_MS, run.from, run.to].map(toEpochMinute),
    measures: DEMAND_MEASURES,
    getGroupIndex: (series) => (series.kind === "traffic" ? grouping.getGroupIndex(series) : -1),
  });
  const lengths = [
    (run.from - firstMinute.start) / MINUTE,
    Math.max(SECOND, Math.min(run.to, now) - run.from) / MINUTE,
  ] as const;

  return LABELS.flatMap((label) => {
    const byValue = new Map<string | null, PeriodTotals>();
    starts.forEach((start, cell) => {
      const period = start < toEpochMinute(run.from) ? 0 : 1;
      const totals = byValue.getOrInsertComputed(grouping.labels[groups[cell] ?? -1]?.[label] ?? null, createTotals);
      totals.amounts[period] += (byTokens ? getOfferedTokens : getOfferedRequests)(cells, cell);
      totals.requests[period] += getOfferedRequests(cells, cell);
    });
    const entries = [...byValue].map(([value, totals]) => ({ value, ...totals, ...calculateExcess(totals, lengths) }));
    const [before, during] = [sumBy(entries, ({ amounts }) => amounts[0]), sumBy(entries, ({ amounts }) => amounts[1])];
    const totalExcess = sumBy(entries, ({ excess }) => Math.max(0, excess));
    const minExcess = Math.max(MIN_EXCESS_SHARE * totalExcess, (MIN_DEMAND_SHARE * during) / lengths[1]);
    return entries
      .flatMap(({ value, amounts, excess, standardError }) => {
        if (value === null || excess <= Math.max(minExcess, MIN_Z_SCORE * standardError)) return [];
        const share_before = before > 0 ? amounts[0] / before : null;
        return { label, value, share_before, share: amounts[1] / during, excess_share: excess / totalExcess };
      })
      .sort((a, b) => b.excess_share - a.excess_share)
      .slice(0, MAX_CONTRIBUTORS_PER_LABEL);
  });
}
