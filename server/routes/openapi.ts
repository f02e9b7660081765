import { z } from "zod";
import { getBaseUrl } from "../config.ts";
import { buildOpenApiDocument } from "../openapi/document.ts";
import { defineRoute, type Route } from "../route.ts";

export const createOpenApiRoute = (getRoutes: () => Route[]) =>
  defineRoute({
    method: "GET",
    path: "/api/v1/openapi.json",
    summary: "Describe this API in OpenAPI 3.1",
    access: "read",
    tenantScoped: true,
    responseSchema: z.looseObject({ openapi: z.string() }),
    handler: ({ services }) => buildOpenApiDocument(getRoutes(), getBaseUrl(services.config)),
  });
