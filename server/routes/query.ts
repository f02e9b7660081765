import { restrictToTenants } from "#lib/auth/index.ts";
import { METRIC_NAMES, METRICS, querySchema } from "#lib/query/index.ts";
import { validateInput } from "#lib/util/index.ts";
import { readJson } from "../http.ts";
import { catalogueResponseSchema, queryResponseSchema } from "../openapi/metric-responses.ts";
import type { QueryFormat } from "../reads/query-response.ts";
import { sendQueryResponse } from "../reads/send-query.ts";
import { defineRawRoute, defineRoute, type RequestContext } from "../route.ts";

async function handleQuery(context: RequestContext, format: QueryFormat): Promise<void> {
  const query = validateInput(querySchema, await readJson(context.request));
  const filter = restrictToTenants(context.principal, query.filter);
  await sendQueryResponse(context.services.reads, context, { ...query, filter }, format);
}

export const queryRoutes = [
  defineRawRoute({
    method: "POST",
    path: "/api/v1/query",
    summary: "Compute metrics over a range, by step and by label",
    access: "read",
    tenantScoped: true,
    body: querySchema,
    responseSchema: queryResponseSchema,
    handler: (context) => handleQuery(context, "json"),
  }),
  defineRawRoute({
    method: "POST",
    path: "/api/v1/query/csv",
    summary: "Export a query's rows as CSV",
    access: "read",
    tenantScoped: true,
    body: querySchema,
    responseTypes: ["text/csv"],
    handler: (context) => handleQuery(context, "csv"),
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/metrics",
    summary: "List the metrics, with their units and meanings",
    access: "read",
    tenantScoped: true,
    responseSchema: catalogueResponseSchema,
    handler: () => ({
      metrics: METRIC_NAMES.map((name) => {
        const { label, unit, meaning, subject } = METRICS[name];
        return { name, label, unit, meaning, subject };
      }),
    }),
  }),
];
