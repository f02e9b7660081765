"use client";

import {
  Activity,
  Bell,
  Cable,
  ChartLine,
  Columns2,
  Gauge,
  LayoutGrid,
  ListTree,
  type LucideIcon,
  Receipt,
  Server,
  Settings,
  Target,
  Users,
} from "lucide-react";
import Link from "next/link";
import { usePathname } from "next/navigation";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { useDashboardList, useSloList } from "#components/data/use-lists.ts";
import { useRange } from "#components/view/use-range.ts";
import { buildPageLink } from "#lib/model/index.ts";

interface NavItem {
  href: string;
  label: string;
  icon: LucideIcon;
  /** Another path whose pages belong here. */
  aliasPath?: string;
  /** Whether the link preserves the current range. */
  keepsRange?: true;
}

/** The pages, grouped by the question that they answer. */
const NAV_GROUPS: { title: string; items: NavItem[] }[] = [
  {
    title: "What is happening",
    items: [
      { href: "/", label: "Overview", icon: Activity, keepsRange: true },
      { href: "/alerts", label: "Alerts", icon: Bell, aliasPath: "/incidents" },
      { href: "/dashboards", label: "Dashboards", icon: LayoutGrid },
    ],
  },
  {
    title: "Why",
    items: [
      { href: "/providers", label: "Providers", icon: Server, aliasPath: "/pools", keepsRange: true },
      { href: "/tenants", label: "Tenants", icon: Users, keepsRange: true },
      { href: "/requests", label: "Requests", icon: ListTree, keepsRange: true },
      { href: "/explore", label: "Explore", icon: ChartLine, keepsRange: true },
      { href: "/compare", label: "Compare", icon: Columns2, keepsRange: true },
    ],
  },
  {
    title: "Are we on track",
    items: [
      { href: "/slos", label: "SLOs", icon: Target },
      { href: "/capacity", label: "Capacity", icon: Gauge },
      { href: "/statements", label: "Statements", icon: Receipt },
    ],
  },
  {
    title: "Set-up",
    items: [
      { href: "/sources", label: "Sources", icon: Cable },
      { href: "/settings", label: "Settings", icon: Settings },
    ],
  },
];

/** Matches the pages that have no content for a tenant-scoped viewer. */
export const ALL_TENANT_PATH_PATTERN =
  /^\/(slos\/(new|[^/]+\/edit)|sources|alerts\/(rules|channels|silences|deliveries)|settings\/(providers|keys|users|audit|storage))(\/|$)/;

export function Nav({ onNavigate }: { onNavigate: () => void }) {
  const section = `/${usePathname().split("/")[1]}`;
  const { view } = useRange();
  const isTenantScoped = Boolean(useCurrentUser().currentUser?.tenants);
  const listLengths: Record<string, number> = {
    "/slos": useSloList(isTenantScoped).data?.slos.length ?? 0,
    "/dashboards": useDashboardList(isTenantScoped).data?.dashboards.length ?? 0,
  };
  // A tenant-scoped viewer cannot fill an empty list.
  const isVisible = ({ href }: NavItem) =>
    !isTenantScoped || !(ALL_TENANT_PATH_PATTERN.test(href) || listLengths[href] === 0);
  const renderItem = ({ href, label, icon: Icon, aliasPath, keepsRange }: NavItem) => (
    <Link
      key={href}
      href={buildPageLink(href, keepsRange ? view : { timeZone: view.timeZone })}
      prefetch={false}
      onClick={onNavigate}
      aria-current={section === href || section === aliasPath ? "page" : undefined}
      className="flex h-7.5 items-center gap-2.5 rounded-md px-2 font-medium text-muted hover:text-ink aria-[current=page]:bg-ink/6 aria-[current=page]:text-ink max-lg:h-10"
    >
      <Icon className="size-4" strokeWidth={1.75} />
      {label}
    </Link>
  );
  return (
    <nav aria-label="Main" className="grid gap-3">
      {NAV_GROUPS.map(({ title, items }) => (
        <div key={title} className="grid gap-px">
          <p className="px-2 pb-0.5 text-muted text-xs">{title}</p>
          {items.filter(isVisible).map(renderItem)}
        </div>
      ))}
    </nav>
  );
}
