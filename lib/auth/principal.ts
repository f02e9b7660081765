import type { Filter } from "#lib/model/index.ts";
import { UserError } from "#lib/util/pure.ts";

export const KEY_SCOPES = ["ingest", "read", "admin"] as const;
export const ROLES = ["admin", "editor", "viewer"] as const;
export const PERMISSIONS = ["ingest", "read", "edit", "admin"] as const;

export const MIN_PASSWORD_LENGTH = 10;

export type KeyScope = (typeof KEY_SCOPES)[number];
export type Role = (typeof ROLES)[number];
export type Permission = (typeof PERMISSIONS)[number];

/** What each key scope and each role allows. */
export const GRANTS: Record<KeyScope | Role, readonly Permission[]> = {
  ingest: ["ingest"],
  read: ["read"],
  viewer: ["read"],
  editor: ["ingest", "read", "edit"],
  admin: PERMISSIONS,
};

/** The identity and permissions of a request's caller. */
export interface Principal {
  kind: "key" | "user" | "anonymous";
  /** The key's name or the user's email. */
  name: string;
  /** The numeric id of the API key; 0 for the admin key or a login. */
  keyId: number;
  permissions: readonly Permission[];
  /** The only tenants that the caller may see or write; `null` for all. */
  tenants: readonly string[] | null;
}

export const ANONYMOUS_PRINCIPAL: Principal = {
  kind: "anonymous",
  name: "anonymous",
  keyId: 0,
  permissions: [],
  tenants: [],
};

/** Restricts `filter` to the caller's `tenants`. Throws 403 if it names any other tenant, existing or not. */
export function restrictToTenants({ tenants }: Pick<Principal, "tenants">, filter: Filter): Filter {
  if (!tenants) return filter;
  const requested = filter.tenant ?? { not: [] };
  if (!Array.isArray(requested))
    return { ...filter, tenant: tenants.filter((tenant) => !requested.not.includes(tenant)) };
  if (requested.some((tenant) => tenant === null || !tenants.includes(tenant))) {
    throw new UserError(`Your access is limited to these tenants: ${tenants.join(", ")}.`, "forbidden", 403);
  }
  return filter;
}

/** Whether `filter` names some of the caller's `tenants` and no others, so that it describes only their traffic. */
export const isWithinTenants = ({ tenants }: Pick<Principal, "tenants">, { tenant }: Filter): boolean =>
  !tenants ||
  (Array.isArray(tenant) && tenant.length > 0 && tenant.every((name) => name !== null && tenants.includes(name)));
