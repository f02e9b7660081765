"use client";

import clsx from "clsx";
import { Menu, X } from "lucide-react";
import { usePathname } from "next/navigation";
import { type ReactNode, useState } from "react";
import { AccountLink } from "#components/access/account-link.tsx";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { ChannelFailureNotice } from "#components/alerts/channels/failure-notice.tsx";
import { useIsInitialLoadDone } from "#components/data/use-initial-load.ts";
import { DiskNotice } from "#components/storage/disk-notice.tsx";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Link } from "#components/ui/link.tsx";
import { Page } from "#components/ui/page.tsx";
import { EmptyState } from "#components/ui/states.tsx";
import { Logo } from "./logo.tsx";
import { ALL_TENANT_PATH_PATTERN, Nav } from "./nav.tsx";
import { PreferencesMenu } from "./preferences-menu.tsx";
import { StaleNotice } from "./stale-notice.tsx";

function SystemNotices() {
  if (!useIsInitialLoadDone()) return null;
  return (
    <>
      <DiskNotice />
      <ChannelFailureNotice />
    </>
  );
}

/** The page layout: a sidebar on desktop, and a top bar with a collapsible menu on mobile. */
export function Shell({ children }: { children: ReactNode }) {
  const [open, setOpen] = useState(false);
  const pathname = usePathname();
  const { currentUser, isFetched } = useCurrentUser();
  const tenants = currentUser?.tenants;
  return (
    <div className="group/shell lg:flex">
      <a href="#content" className="popover fixed -top-20 left-2 px-3 py-2 focus:top-2">
        Skip to content
      </a>
      <header className="group-has-data-kiosk/shell:hidden sticky top-0 z-30 flex max-h-dvh shrink-0 flex-col overflow-y-auto bg-canvas px-3 max-lg:border-b lg:h-dvh lg:w-48 lg:border-r">
        <div className="flex h-12 shrink-0 items-center justify-between lg:h-18">
          <Link href="/" className="flex px-1.5">
            <Logo />
          </Link>
          <Button
            variant="ghost"
            aria-label="Menu"
            aria-expanded={open}
            onClick={() => setOpen(!open)}
            className="lg:hidden"
          >
            {open ? <X /> : <Menu />}
          </Button>
        </div>
        <div className={clsx("flex grow flex-col justify-between gap-4 pb-3", !open && "max-lg:hidden")}>
          <Nav onNavigate={() => setOpen(false)} />
          <div className="flex flex-col gap-1">
            <AccountLink />
            <PreferencesMenu />
          </div>
        </div>
      </header>
      <main id="content" className="min-w-0 grow px-3 pt-4 pb-12 sm:px-6 lg:pt-5">
        <StaleNotice />
        <SystemNotices />
        {tenants && ALL_TENANT_PATH_PATTERN.test(pathname) ? (
          <Page title="Not available">
            <Card>
              <EmptyState title="This page covers every tenant">
                Your access is limited to {tenants.join(", ")}.
              </EmptyState>
            </Card>
          </Page>
        ) : (
          // Waiting for the preloaded user lets a page render once, and send all of its queries together.
          isFetched && children
        )}
      </main>
    </div>
  );
}
