"use client";

import { redirect } from "next/navigation";
import { useSettingsSections } from "#components/settings/sections.ts";

export default function SettingsPage() {
  const [first] = useSettingsSections();
  return first ? redirect(first.href) : null;
}
