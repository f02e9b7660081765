import { type Principal, restrictToTenants } from "#lib/auth/index.ts";
import type { AttemptSearch, LoggedAttempt, SearchResponse } from "#lib/storage/index.ts";
import type { Store } from "../store.ts";
import { searchAttempts } from "./search.ts";

/** As in "Limit 30000, Used 29500", "Remaining: 12" or "Current cost: 9.8". */
const POOL_USAGE_PATTERN = /\b(used|current(?: [a-z]+)?|remaining|spend)([:= ]+\$?)\d(?:[\d.,]*\d)?/gi;

/** Removes pool usage figures, because they include other tenants' traffic. */
const redactPoolUsage = (record: LoggedAttempt): LoggedAttempt => ({
  ...record,
  readings: [],
  error: record.error?.replace(POOL_USAGE_PATTERN, "$1$2…") ?? null,
});

/** Searches the attempts that a caller may see. */
export async function searchVisibleAttempts(
  principal: Principal,
  store: Store,
  search: AttemptSearch,
  now: number,
): Promise<SearchResponse> {
  const response = await searchAttempts(store, { ...search, filter: restrictToTenants(principal, search.filter) }, now);
  return principal.tenants ? { ...response, records: response.records.map(redactPoolUsage) } : response;
}
