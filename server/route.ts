import type { IncomingMessage, ServerResponse } from "node:http";
import { z } from "zod";
import type { AuditedChange, Permission } from "#lib/auth/index.ts";
import { type UserError, validateInput } from "#lib/util/index.ts";
import { type AuditContext, type AuditDeclaration, startAudit } from "./audit.ts";
import { readJson, readQuery, sendJson } from "./http.ts";
import { extractVersion, runVersionedEdit, VERSION_SHAPE } from "./versions.ts";

export type RouteAccess = "open" | Permission;

type ParamNames<Path> = Path extends `${string}:${infer Rest}`
  ? Rest extends `${infer Name}/${infer Tail}`
    ? Name | ParamNames<Tail>
    : Rest
  : never;

interface RouteDeclaration<Path extends string = string> extends AuditDeclaration {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** A segment such as `:id` is a parameter. */
  path: Path;
  summary: string;
  access: RouteAccess;
  /** Set if the handler restricts results to `principal.tenants`. Otherwise a tenant-scoped caller gets 403. */
  tenantScoped?: true;

  /** The status of a success: 200 unless given, or 204 when the handler returns nothing. */
  status?: number;
  body?: z.ZodType;
  /** The size limit of a JSON body. Default: 1 MiB. */
  maxBodyBytes?: number;
  /** Schema of the query string, where a value is a string, or an array if its name is repeated. */
  query?: z.ZodType;
  /** Types the handler and documents the response; it is not checked at run time. */
  responseSchema?: z.ZodType;
  /** Media types, for the documentation of a route that supports more than JSON. */
  bodyTypes?: string[];
  responseTypes?: string[];
  /** Writes errors, where a protocol prescribes their form. */
  sendErrorResponse?(response: ServerResponse, error: UserError): void;
}

export interface RequestContext<Path extends string = string> extends Omit<AuditContext, "params"> {
  params: string extends Path ? Record<string, string> : Record<ParamNames<Path>, string>;

  request: IncomingMessage;
  response: ServerResponse;
}

type HandlerContext<Path extends string> = RequestContext<Path> & {
  /** Replaces the automatic audit entry with one for each of `changes`. They are stored if the request succeeds. */
  recordChanges(changes: AuditedChange[]): void;
};

export interface Route extends RouteDeclaration {
  handleRequest(context: RequestContext): Promise<void>;
  /** Returns the response body of a JSON route for an empty query string and body, without sending it. */
  readResponseBody?(context: RequestContext): Promise<unknown>;
}

/** Defines a JSON route. The handler runs after authorization and validation. */
export function defineRoute<Path extends string, Body = undefined, Query = undefined, ResponseBody = unknown>(
  route: RouteDeclaration<Path> & {
    body?: z.ZodType<Body>;
    query?: z.ZodType<Query>;
    responseSchema?: z.ZodType<ResponseBody>;
    /** Reads the object that the route replaces. A body with another `version` then gets 409; one without is accepted. */
    readCurrent?(context: RequestContext<Path> & { body: Body }): Promise<{ version: string } | undefined>;
    handler(
      context: HandlerContext<Path> & { body: Body; query: Query },
    ): NoInfer<ResponseBody> | Promise<NoInfer<ResponseBody>>;
  },
): Route {
  const { handler, readCurrent, ...declaration } = route;
  return {
    ...declaration,
    ...(readCurrent &&
      route.body instanceof z.ZodObject && {
        body: route.body.safeExtend({ version: VERSION_SHAPE.version.optional() }),
      }),
    async handleRequest(context) {
      const query = (route.query && validateInput(route.query, readQuery(context.request))) as Query;
      const input = route.body && (await readJson(context.request, route.maxBodyBytes));
      const { expectedVersion, fields } = readCurrent ? extractVersion(input) : { fields: input };
      const body = (route.body && validateInput(route.body, fields)) as Body;
      const { recordChanges, commit } = await startAudit(declaration, context, body, query);
      const handlerContext = { ...(context as RequestContext<Path>), recordChanges, query, body };
      const runHandler = () => handler(handlerContext);
      const responseBody = await (readCurrent
        ? runVersionedEdit(context.services, expectedVersion, () => readCurrent(handlerContext), runHandler)
        : runHandler());
      await commit(responseBody);
      if (responseBody === undefined) context.response.writeHead(route.status ?? 204).end();
      else sendJson(context.response, route.status ?? 200, responseBody);
    },
    async readResponseBody(context) {
      const query = (route.query && validateInput(route.query, {})) as Query;
      return handler({ ...(context as RequestContext<Path>), recordChanges() {}, query, body: undefined as Body });
    },
  };
}

/**
 * A route that reads the request and writes the response itself; its schemas only document it.
 * An error thrown before the response starts is mapped like any other route's error.
 */
export function defineRawRoute<Path extends string>(
  route: RouteDeclaration<Path> & { handler(context: HandlerContext<Path>): Promise<void> },
): Route {
  const { handler, ...declaration } = route;
  return {
    ...declaration,
    async handleRequest(context) {
      const { recordChanges, commit } = await startAudit(declaration, context);
      await handler({ ...(context as RequestContext<Path>), recordChanges });
      if (context.response.statusCode < 300) await commit();
    },
  };
}
