import { TZDate } from "@date-fns/tz";
import { runQuery, type Store } from "#lib/query/index.ts";
import type { Budget } from "#lib/settings/index.ts";
import { DAY, floorTo, formatIsoTime, MINUTE } from "#lib/util/index.ts";
import { readTotalCharges } from "../statements/charges.ts";
import type { BudgetForecast } from "./types.ts";

/** Averaging window of the spend rate. Newer traffic is averaged over its age, with a minimum of one day. */
const SPEND_RATE_WINDOW_MS = 7 * DAY;

async function forecastBudget(store: Store, budget: Budget, now: number): Promise<BudgetForecast> {
  const localNow = new TZDate(now, budget.timezone);
  const getMonthStart = (monthOffset: number) =>
    new TZDate(localNow.getFullYear(), localNow.getMonth() + monthOffset, 1, budget.timezone).getTime();
  const { filter } = budget;
  const [weekStart, to] = [floorTo(now - SPEND_RATE_WINDOW_MS, MINUTE), floorTo(now, MINUTE) + MINUTE];

  const range = { from: formatIsoTime(weekStart), to: formatIsoTime(to), step: "1h", timezone: "UTC" };
  const [month, week, { rows: hours }] = await Promise.all([
    readTotalCharges(store, { from: getMonthStart(0), to }, filter, now),
    readTotalCharges(store, { from: weekStart, to }, filter, now),
    runQuery(store, { metrics: ["cost_usd"], ...range, group_by: [], filter }, now),
  ]);

  const firstSpendTime = Math.min(
    Date.parse(hours.find(({ cost_usd }) => cost_usd)?.ts ?? formatIsoTime(now)),
    ...(week.provisioned_usd ? week.commitments.map(({ from }) => Date.parse(from)) : []),
  );
  const spendRate = (week.cost_usd ?? 0) / Math.max(DAY, now - firstSpendTime);
  const spent = month.cost_usd;
  const remainingUsd = budget.monthly_usd - (spent ?? 0);
  const exhaustionTime = remainingUsd <= 0 ? now : now + remainingUsd / spendRate;
  const resetTime = getMonthStart(1);
  return {
    ...budget,
    spent_usd: spent,
    unpriced_attempts: month.unpriced_attempts,
    projected_usd: spent === null && spendRate === 0 ? null : (spent ?? 0) + spendRate * (resetTime - now),
    resets_at: formatIsoTime(resetTime),
    exhausted_at: exhaustionTime < resetTime ? formatIsoTime(Math.round(exhaustionTime)) : null,
    warnings: month.warnings,
  };
}

/** Returns each monthly budget's spend, and its exhaustion time at the last week's spend rate. */
export async function forecastBudgets(store: Store, now: number): Promise<BudgetForecast[]> {
  const forecasts: BudgetForecast[] = [];
  // Sequential, to leave database connections free for ingest.
  for (const budget of (await store.settings.getSnapshot()).budgets)
    forecasts.push(await forecastBudget(store, budget, now));
  return forecasts;
}
