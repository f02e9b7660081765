import { z } from "zod";
import {
  commitmentSchema,
  deleteCommitment,
  getCommitment,
  listCommitments,
  STATEMENT_COLUMNS,
  type StatementRequest,
  saveCommitment,
  spendSchema,
  statementSchema,
} from "#lib/analysis/index.ts";
import { restrictToTenants } from "#lib/auth/index.ts";
import { formatCsvChunks } from "#lib/query/index.ts";
import { validateInput } from "#lib/util/index.ts";
import { readJson } from "../http.ts";
import { spendResponseSchema, statementResponseSchema } from "../openapi/statement-responses.ts";
import { defineRawRoute, defineRoute, type RequestContext } from "../route.ts";
import { addVersion, VERSION_SHAPE } from "../versions.ts";

const commitmentResponseSchema = z.object({ ...commitmentSchema.shape, id: z.string(), ...VERSION_SHAPE });

async function buildVisibleStatement(context: RequestContext, request: StatementRequest) {
  const { services, principal, now } = context;
  const filter = restrictToTenants(principal, request.filter);
  const statement = await services.reads.runInlineOrInWorker(context, "buildStatement", { ...request, filter }, now);
  return principal.tenants ? { ...statement, commitments: [] } : statement;
}

const readCommitment = ({ services, params }: RequestContext<":id">) =>
  getCommitment(services.db.orm, params.id).then(addVersion);

export const statementRoutes = [
  defineRoute({
    method: "POST",
    path: "/api/v1/statement",
    summary: "Compute a month's cost by label, with the change from the month before",
    access: "read",
    tenantScoped: true,
    body: statementSchema,
    responseSchema: statementResponseSchema,
    handler: (context) => buildVisibleStatement(context, context.body),
  }),
  defineRawRoute({
    method: "POST",
    path: "/api/v1/statement/csv",
    summary: "Export a statement as CSV",
    access: "read",
    tenantScoped: true,
    body: statementSchema,
    responseTypes: ["text/csv"],
    async handler(context) {
      const request = validateInput(statementSchema, await readJson(context.request));
      const { month, timezone, complete, warnings, rows } = await buildVisibleStatement(context, request);
      const period = { month, timezone, complete: String(complete) };
      const columns = [...Object.keys(period), ...request.group_by, ...STATEMENT_COLUMNS];
      context.response.writeHead(200, { "content-type": "text/csv; charset=utf-8", "cache-control": "no-store" });
      context.response.end(
        [...formatCsvChunks(columns, [rows.map((row) => ({ ...period, ...row }))], warnings)].join(""),
      );
    },
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/spend",
    summary: "Compute a range's total cost as a statement does, with the fixed cost of provisioned pools",
    access: "read",
    tenantScoped: true,
    body: spendSchema,
    responseSchema: spendResponseSchema,
    handler(context) {
      const { services, principal, body, now } = context;
      const filter = restrictToTenants(principal, body.filter);
      return services.reads.runInlineOrInWorker(context, "readSpend", { ...body, filter }, now);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/commitments",
    summary: "List commitments: the fixed cost and capacity of provisioned pools",
    access: "read",
    responseSchema: z.object({ commitments: z.array(commitmentResponseSchema) }),
    handler: async ({ services }) => ({
      commitments: (await listCommitments(services.db.orm)).map((commitment) => addVersion(commitment)),
    }),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/commitments",
    summary: "Create a commitment",
    access: "edit",
    status: 201,
    body: commitmentSchema,
    responseSchema: commitmentResponseSchema,
    handler: ({ services, body }) => saveCommitment(services.db.orm, body).then(addVersion),
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/commitments/:id",
    summary: "Read a commitment, by id or name",
    access: "read",
    responseSchema: commitmentResponseSchema,
    handler: readCommitment,
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/commitments/:id",
    summary: "Replace a commitment",
    access: "edit",
    body: commitmentSchema,
    responseSchema: commitmentResponseSchema,
    readCurrent: readCommitment,
    handler: ({ services, params, body }) => saveCommitment(services.db.orm, body, params.id).then(addVersion),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/commitments/:id",
    summary: "Delete a commitment, also from past statements",
    access: "edit",
    handler: ({ services, params }) => deleteCommitment(services.db.orm, params.id),
  }),
];
