import { z } from "zod";
import { formatObjectName } from "#lib/auth/index.ts";
import { timeSchema } from "#lib/model/index.ts";
import {
  annotationChangeSchema,
  annotationInputSchema,
  annotationSchema,
  createAnnotation,
  deleteAnnotation,
  getAnnotation,
  listAnnotations,
  replaceAnnotation,
} from "#lib/query/index.ts";
import { defineRoute, type RequestContext } from "../route.ts";
import { addVersion, VERSION_SHAPE } from "../versions.ts";

const responseSchema = annotationSchema.extend(VERSION_SHAPE).meta({ id: "Annotation" });
const epochTimeSchema = timeSchema.transform(Date.parse).optional();

const readAnnotation = async ({ services, params, principal }: RequestContext<"/:id">) =>
  addVersion(await getAnnotation(services.db, params.id, principal));

export const annotationRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/annotations",
    summary: "List annotations, newest first, up to 1,000",
    access: "read",
    tenantScoped: true,
    query: z.object({ from: epochTimeSchema, to: epochTimeSchema }),
    responseSchema: z.object({ annotations: z.array(responseSchema) }),
    handler: async ({ services, query, principal }) => ({
      annotations: (await listAnnotations(services.db, query, principal)).map((annotation) => addVersion(annotation)),
    }),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/annotations",
    summary: "Create an annotation",
    access: "ingest",
    tenantScoped: true,
    status: 201,
    body: annotationInputSchema,
    responseSchema,
    async handler({ services, body, principal, now, recordChanges }) {
      const annotation = await createAnnotation(services.db, body, principal, now);
      recordChanges([{ object: formatObjectName("annotation", annotation.id), after: annotation }]);
      return addVersion(annotation);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/annotations/:id",
    summary: "Read an annotation",
    access: "read",
    tenantScoped: true,
    responseSchema,
    handler: readAnnotation,
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/annotations/:id",
    summary: "Replace an annotation",
    access: "edit",
    body: annotationChangeSchema,
    responseSchema,
    readCurrent: readAnnotation,
    handler: async ({ services, params, body, principal }) =>
      addVersion(await replaceAnnotation(services.db, params.id, body, principal)),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/annotations/:id",
    summary: "Delete an annotation",
    access: "edit",
    handler: ({ services, params, principal }) => deleteAnnotation(services.db, params.id, principal),
  }),
];
