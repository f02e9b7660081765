import { z } from "zod";
import {
  addIncidentNote,
  deleteIncidentNote,
  getIncident,
  listIncidents,
  noteSchema,
  renderIncidentReview,
  setIncidentAcknowledgement,
} from "#lib/alerts/index.ts";
import { formatObjectName } from "#lib/auth/index.ts";
import { timeSchema } from "#lib/model/index.ts";
import { DAY } from "#lib/util/index.ts";
import { getBaseUrl } from "../config.ts";
import { incidentDetailSchema, incidentResponseSchema, timelineEventSchema } from "../openapi/incident-responses.ts";
import { defineRawRoute, defineRoute } from "../route.ts";

const defineAcknowledgementRoute = (method: "POST" | "DELETE", summary: string) =>
  defineRoute({
    method,
    path: "/api/v1/incidents/:id/acknowledge",
    summary,
    access: "edit",
    responseSchema: incidentDetailSchema,
    async handler({ services, params, principal, now, recordChanges }) {
      await setIncidentAcknowledgement(services.db, params.id, method === "POST", principal, now);
      const incident = await getIncident(services, params.id, principal, now);
      recordChanges([{ object: formatObjectName("incident", incident.title), details: params }]);
      return incident;
    },
  });

export const incidentRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/incidents",
    summary: "List the incidents that were open in a range (default: the last 30 days), open ones first",
    access: "read",
    tenantScoped: true,
    query: z.object({
      from: timeSchema.optional(),
      to: timeSchema.optional(),
      limit: z.coerce.number().int().min(1).max(1000).default(100),
    }),
    responseSchema: z.object({ incidents: z.array(incidentResponseSchema), truncated: z.boolean() }),
    handler({ services, principal, query, now }) {
      const to = query.to ? Date.parse(query.to) : now + 1;
      const from = query.from ? Date.parse(query.from) : to - 30 * DAY;
      return listIncidents(services, { ...query, from, to }, principal, now);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/incidents/:id",
    summary: "Read an incident, with its impact, cause, alerts and timeline",
    access: "read",
    tenantScoped: true,
    responseSchema: incidentDetailSchema,
    handler: ({ services, params, principal, now }) => getIncident(services, params.id, principal, now),
  }),
  defineRawRoute({
    method: "GET",
    path: "/api/v1/incidents/:id/review",
    summary: "Export the review of an incident as Markdown",
    access: "read",
    tenantScoped: true,
    responseTypes: ["text/markdown"],
    async handler({ services, params, principal, now, response }) {
      const incident = await getIncident(services, params.id, principal, now);
      response.writeHead(200, {
        "content-type": "text/markdown; charset=utf-8",
        "content-disposition": `attachment; filename="incident-${incident.started_at.slice(0, 10)}-${incident.id.slice(0, 8)}.md"`,
        "cache-control": "no-store",
      });
      response.end(renderIncidentReview(incident, getBaseUrl(services.config)));
    },
  }),
  defineAcknowledgementRoute("POST", "Acknowledge an incident, which stops its repeats"),
  defineAcknowledgementRoute("DELETE", "Withdraw the acknowledgement of an incident"),
  defineRoute({
    method: "POST",
    path: "/api/v1/incidents/:id/notes",
    summary: "Add a note to an incident",
    access: "edit",
    status: 201,
    body: noteSchema,
    responseSchema: timelineEventSchema,
    async handler({ services, params, body, principal, now, recordChanges }) {
      const note = await addIncidentNote(services.db, params.id, body.text, principal.name, now);
      recordChanges([{ object: formatObjectName("note", note.id), after: note, details: params }]);
      return note;
    },
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/incidents/:id/notes/:note",
    summary: "Delete a note from an incident",
    access: "edit",
    async handler({ services, params, recordChanges }) {
      const note = await deleteIncidentNote(services.db, params.id, params.note);
      recordChanges([{ object: formatObjectName("note", note.id), before: note, details: params }]);
    },
  }),
];
