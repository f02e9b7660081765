import { mergeWarnings, type Store } from "#lib/query/index.ts";
import { floorTo, formatIsoTime, MINUTE, sumBy, UserError } from "#lib/util/index.ts";
import { getMonthAt, getMonthRange } from "../months.ts";
import { readCharges } from "./charges.ts";
import type { StatementRequest } from "./schemas.ts";
import type { Charges, Statement, StatementFigures } from "./types.ts";

/** Rounds to nanodollars, which removes the error of floating-point sums. */
const roundUsd = (usd: number) => Number(usd.toFixed(9));

/** Unknown if there is unpriced usage and none that is priced. */
function sumCosts(charges: readonly Charges[]): number | null {
  const isUnknown =
    charges.every(({ cost_usd }) => cost_usd === null) && charges.some((item) => item.unpriced_attempts);
  return isUnknown ? null : roundUsd(sumBy(charges, ({ cost_usd }) => cost_usd ?? 0));
}

/** `previous` is `null` if the previous month has no data. */
function buildFigures(current: readonly Charges[], previous: readonly Charges[] | null): StatementFigures {
  const [cost_usd, previous_cost_usd] = [sumCosts(current), previous && sumCosts(previous)];
  const change_usd = cost_usd === null || previous_cost_usd === null ? null : roundUsd(cost_usd - previous_cost_usd);
  return {
    cost_usd,
    provisioned_usd: roundUsd(sumBy(current, ({ provisioned_usd }) => provisioned_usd)),
    unpriced_attempts: sumBy(current, ({ unpriced_attempts }) => unpriced_attempts),
    attempts: sumBy(current, ({ attempts }) => attempts),
    tokens: sumBy(current, ({ tokens }) => tokens),
    previous_cost_usd,
    previous_unpriced_attempts: sumBy(previous ?? [], ({ unpriced_attempts }) => unpriced_attempts),
    change_usd,
    change: change_usd !== null && previous_cost_usd ? change_usd / previous_cost_usd : null,
  };
}

/** The CSV columns after the month and the labels. */
export const STATEMENT_COLUMNS = Object.keys(buildFigures([], null));

/** Builds the statement of a calendar month in the reporting time zone. */
export async function buildStatement(store: Store, request: StatementRequest, now: number): Promise<Statement> {
  const { timezone } = await store.settings.getSnapshot();
  const month = request.month ? Temporal.PlainYearMonth.from(request.month) : getMonthAt(now, timezone);
  const { from, to: monthEnd } = getMonthRange(month, timezone);
  if (from > now) throw new UserError(`month: ${month} has not begun in ${timezone}`);
  const to = Math.min(monthEnd, floorTo(now, MINUTE) + MINUTE);
  const [current, previous] = await Promise.all([
    readCharges(store, { ...request, from, to }, now),
    readCharges(store, { ...request, ...getMonthRange(month.subtract({ months: 1 }), timezone) }, now),
  ]);

  const previousGroups = [...previous.groups.values()];
  const hasPrevious = previousGroups.some(({ attempts, cost_usd }) => attempts > 0 || cost_usd !== null);
  const rows = [...new Map([...previous.groups, ...current.groups])].map(([key, { labels }]) => {
    const [charges = [], previousCharges = []] = [current, previous].map(({ groups }) =>
      [groups.get(key) ?? []].flat(),
    );
    return { ...labels, ...buildFigures(charges, hasPrevious ? previousCharges : null) };
  });
  return {
    month: month.toString(),
    timezone,
    from: formatIsoTime(from),
    to: formatIsoTime(to),
    group_by: request.group_by,
    complete: monthEnd <= now,
    warnings: mergeWarnings([current, previous]),
    rows: rows.sort((a, b) => (b.cost_usd ?? 0) - (a.cost_usd ?? 0) || b.attempts - a.attempts),
    total: buildFigures([...current.groups.values()], hasPrevious ? previousGroups : null),
    commitments: current.commitments,
  };
}
