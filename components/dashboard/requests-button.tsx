"use client";

import { ListTree } from "lucide-react";
import { ButtonLink } from "#components/ui/button.tsx";
import { buildRequestsLink } from "#lib/model/index.ts";
import { useDashboard } from "./use-dashboard.ts";

/** Opens the attempts behind the page's figures. */
export function RequestsButton() {
  const { view, filter } = useDashboard();
  return (
    <ButtonLink href={buildRequestsLink({ ...view, filter })}>
      <ListTree />
      <span className="max-sm:sr-only">See requests</span>
    </ButtonLink>
  );
}
