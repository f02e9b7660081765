import type { Episode } from "#lib/analysis/diagnosis/types.ts";
import { recordSimulation, type Scenario, type SimulatedRecord } from "#lib/simulator/index.ts";
import { formatIsoTime } from "#lib/util/time.ts";
import type { createApiClient } from "#test/support/api.ts";

export type Api = ReturnType<typeof createApiClient>;

export async function ingestRecords(api: Api, records: readonly object[]): Promise<void> {
  const { status, body } = await api.post("/api/v1/ingest", records);
  if (status !== 200 || body.rejected > 0) throw new Error(`Ingest returned ${status}: ${JSON.stringify(body)}`);
}

export const buildRangeQuery = (
  { from, to }: { from: number; to: number },
  extraParameters: Record<string, string> = {},
) => new URLSearchParams({ from: formatIsoTime(from), to: formatIsoTime(to), ...extraParameters });

/** As a sender that keeps only the status and the headers would log it. */
export const removeErrorBody = (record: SimulatedRecord) => ({ ...record, error: undefined });

/** Ingests a scenario's records and requests the diagnosis of its whole range, not only of its incident. */
export async function diagnoseScenario(
  api: Api,
  scenario: Scenario,
  transformRecord: (record: SimulatedRecord) => object = (record) => record,
): Promise<Episode | null> {
  const { pool } = scenario.incidents[0]!;
  // No header reports a limit on concurrency, so an operator configures it.
  await api.post("/api/v1/limits", { pool, ...scenario.pools[0]!.limits });
  await ingestRecords(api, recordSimulation(scenario)().map(transformRecord));
  const { status, body } = await api.get(`/api/v1/diagnosis?${buildRangeQuery(scenario, { pool })}`);
  if (status !== 200) throw new Error(`Diagnosis returned ${status}: ${JSON.stringify(body)}`);
  return body.episode;
}
