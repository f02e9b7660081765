import {
  type AuditedChange,
  formatActorName,
  formatObjectName,
  type Principal,
  pickAuditedFields,
  recordAudit,
} from "#lib/auth/index.ts";
import { UserError } from "#lib/util/index.ts";
import type { Services } from "./services.ts";

type Fields = Record<string, unknown>;

/** The parts of a route's declaration that determine its audit entries. */
export interface AuditDeclaration {
  method: string;
  path: string;
  summary: string;
  access: string;
  /** Set on a POST that changes nothing, such as a preview, to keep it out of the audit log. */
  readOnly?: true;
  /** The fields of the body or query that identify the object, for a route without a path parameter. */
  auditKey?: readonly string[];
}

export interface AuditContext {
  services: Services;
  principal: Principal;
  params: Record<string, string>;
  /** When the request arrived, in epoch milliseconds. */
  now: number;
  /** Returns the JSON body that the caller would get from `GET path`, or `undefined` if no such route exists. */
  readResource(path: string): Promise<unknown>;
}

/** Identifies one object: the `key` fields of an item in the collection at `path`, or else the singleton at `path`. */
interface ObjectLocator {
  path: string;
  key?: Fields;
}

const NAME_FIELDS = ["name", "email", "title", "tenant", "pool", "alias", "model", "text", "reason", "comment", "id"];

const toFields = (value: unknown): Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Fields) : {};

function locateObject(route: AuditDeclaration, params: Fields, input: Fields): ObjectLocator | undefined {
  const [, collection, name] = /^(.*)\/:(\w+)/.exec(route.path) ?? [];
  if (collection && name) {
    const path = collection.replace(/:(\w+)/g, (_, param) => encodeURIComponent(String(params[param])));
    return { path, key: { [name]: params[name] } };
  }
  if (route.auditKey)
    return { path: route.path, key: Object.fromEntries(route.auditKey.map((field) => [field, input[field]])) };
  return route.method === "POST" ? undefined : { path: route.path };
}

/** Reads an object through the API's GET routes, which never return secrets: its own route, or else its list. */
async function readObject({ readResource }: AuditContext, { path, key }: ObjectLocator): Promise<Fields | undefined> {
  try {
    if (!key) return (await readResource(path)) as Fields | undefined;
    const item = key.id !== undefined && (await readResource(`${path}/${encodeURIComponent(String(key.id))}`));
    if (item) return item as Fields;
    const items: Fields[] = Object.values(toFields(await readResource(path))).find(Array.isArray) ?? [];
    const findItem = (normalize: (text: string) => string) =>
      items.find((candidate) =>
        Object.entries(key).every(
          ([field, value]) => normalize(String(candidate[field] ?? "")) === normalize(String(value ?? "")),
        ),
      );
    return findItem(String) ?? (key.email ? findItem((text) => text.trim().toLowerCase()) : undefined);
  } catch (error) {
    if (error instanceof UserError && error.status < 500) return undefined;
    throw error;
  }
}

function getObjectName({ path, key }: ObjectLocator, object: Fields, isNaturalKey: boolean): string {
  const collection = path.slice(path.lastIndexOf("/") + 1).replaceAll("-", " ");
  if (!key) return collection;
  const name = isNaturalKey
    ? Object.values(key).filter(Boolean).join(" / ")
    : NAME_FIELDS.map((field) => object[field]).find(Boolean);
  return formatObjectName(collection.replace(/(?<=s)es$|s$/, ""), name);
}

/**
 * Reads the object that a request is about to change. After the handler, `commit` reads it again and stores the entry.
 * A handler that calls `recordChanges` supplies its own entries instead.
 */
export async function startAudit(route: AuditDeclaration, context: AuditContext, body?: unknown, query?: unknown) {
  const { services, principal, params, now } = context;
  const isAutomatic = route.method !== "GET" && !route.readOnly && ["edit", "admin"].includes(route.access);
  const input = { ...toFields(query), ...toFields(body) };
  const locator = isAutomatic ? locateObject(route, params, input) : undefined;
  const before = locator && (await readObject(context, locator));
  let explicitChanges: AuditedChange[] | undefined;

  async function describeChange(responseBody: unknown): Promise<AuditedChange> {
    const details = { ...params, ...pickAuditedFields(input) };
    // The id still identifies an object that the request renamed.
    const id = before?.id ?? (locator ? undefined : toFields(responseBody).id);
    const target =
      id === undefined
        ? locator
        : { path: locator?.path ?? route.path, key: locator && !locator.key ? undefined : { id } };
    const after = target && (await readObject(context, target).catch(() => undefined));
    const object = after ?? before;
    if (!target || !object) return { details };
    const secretFields = Object.keys(toFields(body)).filter((field) => after && !(field in after));
    return {
      object: getObjectName(locator ?? target, object, route.auditKey !== undefined),
      before,
      after,
      details: { ...details, ...(secretFields.length > 0 && { write_only_fields: secretFields }) },
    };
  }

  return {
    recordChanges(changes: AuditedChange[]): void {
      explicitChanges = [...(explicitChanges ?? []), ...changes];
    },
    async commit(responseBody?: unknown): Promise<void> {
      if (!explicitChanges && !isAutomatic) return;
      const changes = explicitChanges ?? [await describeChange(responseBody)];
      const actor = formatActorName(principal);
      await recordAudit(
        services,
        changes.map((change) => ({ actor, action: route.summary, ...change })),
        now,
      );
    },
  };
}
