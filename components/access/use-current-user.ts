import { useApi } from "#components/data/use-api.ts";
import type { Caller } from "#lib/auth/index.ts";
import type { Permission } from "#lib/auth/pure.ts";

/** The authenticated caller. `hasPermission` returns false until it has loaded. */
export function useCurrentUser() {
  const { data: currentUser, isFetched } = useApi<Caller>("/api/v1/me");
  return {
    currentUser,
    isFetched,
    hasPermission: (permission: Permission) => currentUser?.permissions.includes(permission) ?? false,
  };
}

/** Gates queries that aggregate all tenants, which the API rejects for a tenant-scoped viewer. */
export function useHasAllTenantAccess(): boolean {
  const { currentUser } = useCurrentUser();
  return currentUser !== undefined && !currentUser.tenants;
}
