import type { Store } from "#lib/query/index.ts";
import { ceilTo, floorTo, MINUTE } from "#lib/util/index.ts";
import { getMonthAt, getMonthRange } from "../months.ts";
import { readTotalCharges } from "./charges.ts";
import type { SpendRequest } from "./schemas.ts";
import type { Spend } from "./types.ts";

/** Returns the total charges of a range, priced as in a statement. A commitment is not charged beyond `now`. */
export async function readSpend(store: Store, request: SpendRequest, now: number): Promise<Spend> {
  const { timezone } = await store.settings.getSnapshot();
  const from = request.from
    ? floorTo(Date.parse(request.from), MINUTE)
    : getMonthRange(getMonthAt(now, timezone), timezone).from;
  const end = Math.min(request.to ? ceilTo(Date.parse(request.to), MINUTE) : Infinity, floorTo(now, MINUTE) + MINUTE);
  const range = { from, to: Math.max(from, end) };
  const { commitments, ...spend } = await readTotalCharges(store, range, request.filter, now);
  return spend;
}
