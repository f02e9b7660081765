import { z } from "zod";
import {
  deleteSlo,
  getSlo,
  isUrgent,
  listIncidents,
  listSlos,
  saveSlo,
  sloFieldsSchema,
  sloSchema,
} from "#lib/alerts/index.ts";
import { getSloWindow, objectiveSchema } from "#lib/analysis/index.ts";
import { restrictToTenants } from "#lib/auth/index.ts";
import { timeSchema } from "#lib/model/index.ts";
import { sloReportResponseSchema, sloStatusResponseSchema } from "../openapi/slo-responses.ts";
import { defineRoute, type RequestContext } from "../route.ts";
import { addVersion, VERSION_SHAPE } from "../versions.ts";

/** Each incident adds two unaligned edges to a read. */
const MAX_INCIDENTS = 100;

const sloResponseSchema = sloFieldsSchema.extend({ id: z.string(), ...VERSION_SHAPE });

const windowEndSchema = timeSchema
  .refine((time) => time >= "2000", "expected the year 2000 or later")
  .describe("The end of the window; by default, now")
  .transform(Date.parse)
  .optional();

const readSlo = ({ services, params, principal }: RequestContext<":id">) =>
  getSlo(services.db.orm, params.id, principal).then(addVersion);

export const sloRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/slos",
    summary: "List SLOs; for a tenant-scoped caller, those whose filter names only its tenants",
    access: "read",
    tenantScoped: true,
    responseSchema: z.object({ slos: z.array(sloResponseSchema) }),
    handler: async ({ services, principal }) => ({
      slos: (await listSlos(services.db.orm, principal)).map((slo) => addVersion(slo)),
    }),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/slos",
    summary: "Create an SLO and its burn-rate rules",
    access: "edit",
    status: 201,
    body: sloSchema,
    responseSchema: sloResponseSchema,
    handler: ({ services, body, now }) => saveSlo(services.db.orm, body, now).then(addVersion),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/slos/preview",
    summary: "Evaluate an objective on stored data: its status, its burn-down and what spent its error budget",
    access: "read",
    readOnly: true,
    tenantScoped: true,
    body: objectiveSchema.extend({ to: windowEndSchema }),
    responseSchema: sloReportResponseSchema,
    async handler(context) {
      const { services, principal, now } = context;
      const { to, ...fields } = context.body;
      const objective = { ...fields, filter: restrictToTenants(principal, fields.filter) };
      const window = await getSloWindow(services.store, objective.window, now, to);
      const { incidents } = await listIncidents(services, { ...window, limit: MAX_INCIDENTS }, principal, now);
      // A ticket without a diagnosed cause, such as a quota forecast, stays open for weeks and explains no bad request.
      const causalIncidents = incidents.filter(({ severity, cause }) => isUrgent(severity) || cause !== null);
      return services.reads.runInlineOrInWorker(context, "buildSloReport", objective, causalIncidents, now, to);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/slos/:id",
    summary: "Read an SLO, by id or name",
    access: "read",
    tenantScoped: true,
    responseSchema: sloResponseSchema,
    handler: readSlo,
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/slos/:id/status",
    summary: "Compute each group's SLI and error budget, least budget remaining first",
    access: "read",
    tenantScoped: true,
    query: z.strictObject({ to: windowEndSchema, limit: z.coerce.number().int().positive().optional() }),
    responseSchema: sloStatusResponseSchema,
    async handler(context) {
      const { services, params, principal, query, now } = context;
      const slo = await getSlo(services.db.orm, params.id, principal);
      return services.reads.runInlineOrInWorker(context, "readSloStatus", slo, now, query);
    },
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/slos/:id",
    summary: "Replace an SLO and update its burn-rate rules",
    access: "edit",
    body: sloSchema,
    responseSchema: sloResponseSchema,
    readCurrent: readSlo,
    handler: ({ services, params, body, now }) => saveSlo(services.db.orm, body, now, params.id).then(addVersion),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/slos/:id",
    summary: "Delete an SLO and its rules",
    access: "edit",
    handler: ({ services, params }) => deleteSlo(services.db.orm, params.id),
  }),
];
