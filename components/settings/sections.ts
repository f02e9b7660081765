import { useCurrentUser } from "#components/access/use-current-user.ts";
import type { Permission } from "#lib/auth/pure.ts";

interface Section {
  href: string;
  label: string;
  permission: Permission;
  /** Whether it covers every tenant, and so is hidden from a tenant-scoped viewer. */
  allTenants?: boolean;
}

const SECTIONS: Section[] = [
  { href: "/settings/providers", label: "Providers", permission: "read", allTenants: true },
  { href: "/settings/keys", label: "API keys", permission: "admin" },
  { href: "/settings/users", label: "Users", permission: "admin" },
  { href: "/settings/storage", label: "Storage", permission: "read", allTenants: true },
  { href: "/settings/audit", label: "Audit log", permission: "admin" },
  { href: "/settings/api", label: "API reference", permission: "read" },
  { href: "/settings/account", label: "Your account", permission: "read" },
];

/** The settings pages that the current user may open. */
export function useSettingsSections(): Section[] {
  const { currentUser, hasPermission } = useCurrentUser();
  return SECTIONS.filter(
    ({ permission, allTenants }) => hasPermission(permission) && !(allTenants && currentUser?.tenants),
  );
}
