import { z } from "zod";
import manifest from "#package.json" with { type: "json" };
import type { Route, RouteAccess } from "../route.ts";
import { whenSchema } from "./alerting-responses.ts";

const { version } = manifest;

type JsonSchema = z.core.JSONSchema.JSONSchema;
type SchemaDirection = "input" | "output";

const errorSchema = z.object({ error: z.object({ code: z.string(), message: z.string() }) }).meta({ id: "Error" });

const ACCESS_DESCRIPTIONS: Record<RouteAccess, string> = {
  open: "Needs no key.",
  ingest: "Needs a key with the ingest scope, or an editor's login.",
  read: "Needs a key with the read scope, or any login.",
  edit: "Needs a key with the admin scope, or an editor's login.",
  admin: "Needs a key with the admin scope, or an admin's login.",
};

/** The sections of the reference, by the first segment of a path. Any other segment is a section of its own. */
const SECTIONS: Record<string, string[]> = {
  "Sending records": ["ingest", "import", "traces", "logs", "sources"],
  Queries: ["query", "metrics", "records", "overflows", "views"],
  "Pools and capacity": ["pools", "advisories", "forecasts", "episodes", "diagnosis", "capacity"],
  Alerts: ["incidents", "annotations", "alerts", "silences", "deliveries"],
  Rules: ["rules"],
  "SLOs and statements": ["slos", "statement", "commitments"],
  Channels: ["channels"],
  Settings: ["limits", "merges", "aliases", "budgets", "prices"],
  "Configuration as code": ["configuration"],
  Access: ["keys", "users", "me", "login", "logout", "auth", "audit"],
  Operating: ["healthz", "readyz", "/metrics", "storage", "openapi.json"],
};

const getPathSegments = (path: string) => path.split("/").filter((segment) => !["", "api", "v1"].includes(segment));

function getSectionTitle(path: string): string {
  const [first = ""] = getPathSegments(path);
  const findTitle = (key: string) => Object.keys(SECTIONS).find((title) => SECTIONS[title]?.includes(key));
  return findTitle(path) ?? findTitle(first) ?? first;
}

/** `GET /api/v1/rules/:id` is `getRulesById`. Paths outside `/api/` get a `Root` prefix to avoid collisions. */
const buildOperationId = ({ method, path }: Route) =>
  `${method.toLowerCase()} ${path.startsWith("/api/") ? "" : "root "}${getPathSegments(path).join(" ").replaceAll(":", "by ")}`.replace(
    /\W+(\w)/g,
    (_, letter: string) => letter.toUpperCase(),
  );

/** Removes keywords from `schema` that are uninformative or that break code generators. */
function simplifySchema(schema: JsonSchema, direction: SchemaDirection) {
  if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;
  if (schema.minimum === Number.MIN_SAFE_INTEGER) delete schema.minimum;
  // Most languages' regular expressions do not support lookarounds or Unicode classes.
  if (schema.format || /\(\?[<!=]|\\p/.test(schema.pattern ?? "")) delete schema.pattern;
  // Responses may gain fields.
  if (direction === "output" && schema.additionalProperties === false) delete schema.additionalProperties;
}

/** An OpenAPI 3.1 description of the routes, from the schemas that check and type them. */
export function buildOpenApiDocument(routes: readonly Route[], serverUrl: string) {
  const schemas: Record<string, unknown> = {};

  function convertSchema(schema: z.ZodType, io: SchemaDirection): JsonSchema {
    const converted = z.toJSONSchema(schema, {
      io,
      unrepresentable: "any",
      override: ({ jsonSchema }) => simplifySchema(jsonSchema, io),
    });
    const { $schema, $defs, ...rest } = JSON.parse(
      JSON.stringify(converted).replaceAll('"#/$defs/', '"#/components/schemas/'),
    );
    Object.assign(schemas, $defs);
    return rest;
  }
  // zod inlines a named schema at the root and emits a `$ref` only when it is nested, hence the wrapper object.
  const describeSchema = (schema: z.ZodType, direction: SchemaDirection) =>
    convertSchema(z.object({ it: schema }), direction).properties?.it;

  function buildContent(schema: z.ZodType | undefined, direction: SchemaDirection, types = ["application/json"]) {
    const buildMediaType = (type: string) =>
      schema && type === "application/json" ? { schema: describeSchema(schema, direction) } : {};
    return Object.fromEntries(types.map((type) => [type, buildMediaType(type)]));
  }

  function buildParameters({ path, query }: Route) {
    const pathParameters = [...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
      name,
      in: "path",
      required: true,
      schema: { type: "string" },
    }));
    const { properties = {}, required = [] } = query ? convertSchema(query, "input") : {};
    const queryParameters = Object.entries(properties).map(([name, schema]) => ({
      name,
      in: "query",
      required: required.includes(name),
      schema,
    }));
    return [...pathParameters, ...queryParameters];
  }

  function buildSuccessResponse({ method, status, responseSchema, responseTypes }: Route) {
    if (responseSchema || responseTypes)
      return {
        [status ?? 200]: { description: "Success", content: buildContent(responseSchema, "output", responseTypes) },
      };
    return { [status ?? (method === "DELETE" ? 204 : "2XX")]: { description: "Success" } };
  }

  const paths: Record<string, Record<string, unknown>> = {};
  for (const route of routes) {
    const { method, summary, access, tenantScoped, body, bodyTypes } = route;
    const path = route.path.replace(/:(\w+)/g, "{$1}");
    const tenantScopeEffect = tenantScoped ? "sees only those tenants" : "gets 403";
    paths[path] = {
      ...paths[path],
      [method.toLowerCase()]: {
        operationId: buildOperationId(route),
        summary,
        description:
          access === "open"
            ? ACCESS_DESCRIPTIONS.open
            : `${ACCESS_DESCRIPTIONS[access]} A caller restricted to specific tenants ${tenantScopeEffect}.`,
        tags: [getSectionTitle(route.path)],
        ...(access === "open" && { security: [] }),
        parameters: buildParameters(route),
        ...((body || bodyTypes) && {
          requestBody: { required: true, content: buildContent(body, "input", bodyTypes) },
        }),
        responses: { ...buildSuccessResponse(route), default: { $ref: "#/components/responses/Error" } },
      },
    };
  }
  // Registers `When`, which rule bodies reference by name: their own schema selects a variant in code, for exact errors.
  describeSchema(whenSchema, "input");

  return {
    openapi: "3.1.0",
    info: { title: "Loadline", version, license: { name: "MIT", identifier: "MIT" } },
    servers: [{ url: serverUrl }],
    security: [{ key: [] }],
    tags: [...new Set([...Object.keys(SECTIONS), ...routes.map(({ path }) => getSectionTitle(path))])].map((name) => ({
      name,
    })),
    paths,
    components: {
      securitySchemes: { key: { type: "http", scheme: "bearer" } },
      responses: { Error: { description: "A client or server error", content: buildContent(errorSchema, "output") } },
      schemas,
    },
  };
}
