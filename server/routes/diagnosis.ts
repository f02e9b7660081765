import { z } from "zod";
import type { DiagnosisResponse } from "#lib/analysis/index.ts";
import { timeSchema } from "#lib/model/index.ts";
import { calculateQueryEdges } from "#lib/query/index.ts";
import { defineRoute } from "../route.ts";

const name = z.string().min(1).max(1000);
const range = { from: timeSchema, to: timeSchema };

function parseTimeRange(query: { from: string; to: string }) {
  const [from = 0, to = 0] = calculateQueryEdges({ ...query, timezone: "UTC" });
  return { from, to };
}

export const diagnosisRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/episodes",
    summary: "List throttling episodes, each with its cause, evidence and advice",
    access: "read",
    query: z.strictObject({
      ...range,
      pool: name.optional(),
      provider: name.optional(),
      tenant: name.optional(),
      limit: z.coerce.number().int().min(1).max(200).default(30),
    }),
    handler: ({ services, query, now, response }) =>
      services.reads.runInWorker({ response, now }, "listEpisodes", { ...query, ...parseTimeRange(query) }, now),
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/diagnosis",
    summary: "Diagnose one pool over a range: its worst episode and any bad retry behaviour",
    access: "read",
    query: z.strictObject({ ...range, pool: name }),
    async handler({ services: { reads }, query, now, response }): Promise<DiagnosisResponse> {
      const [episode, retry_findings] = await Promise.all([
        reads.runInWorker({ response, now }, "diagnosePool", query.pool, parseTimeRange(query), now),
        reads.runInWorker({ response, now }, "findRetryFaults", query.pool, parseTimeRange(query), now),
      ]);
      return { episode, retry_findings };
    },
  }),
];
