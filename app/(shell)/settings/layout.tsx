"use client";

import type { ReactNode } from "react";
import { useSettingsSections } from "#components/settings/sections.ts";
import { Page } from "#components/ui/page.tsx";
import { LinkTabs } from "#components/ui/tabs.tsx";

export default function SettingsLayout({ children }: { children: ReactNode }) {
  return (
    <Page title="Settings">
      <LinkTabs label="Settings" tabs={useSettingsSections()} />
      {children}
    </Page>
  );
}
