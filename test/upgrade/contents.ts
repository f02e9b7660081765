import { METRIC_NAMES } from "#lib/query/metrics/catalogue.ts";
import type { createApiClient } from "#test/support/api.ts";

export interface IsoTimeRange {
  from: string;
  to: string;
}

/** Reads the data that an upgrade must preserve. A later version may add fields to these responses. */
export async function readStoredContents(api: ReturnType<typeof createApiClient>, range: IsoTimeRange) {
  const queryRows = async (overrides: object) =>
    (await api.post("/api/v1/query", { metrics: METRIC_NAMES, ...range, ...overrides })).body.rows;
  const contents: Record<string, unknown> = {
    totals: await queryRows({}),
    tenants: await queryRows({ group_by: ["tenant"], order_by: "tenant" }),
    records: (await api.post("/api/v1/records", { ...range, limit: 5 })).body,
  };
  for (const path of ["rules/Stored", "channels/stored", "limits", "keys", "users"]) {
    contents[path] = (await api.get(`/api/v1/${path}`)).body;
  }
  return contents;
}
