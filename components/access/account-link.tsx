"use client";

import { CircleUser, LogOut } from "lucide-react";
import { fetchJson } from "#components/data/api.ts";
import { Button, ButtonLink } from "#components/ui/button.tsx";
import { useCurrentUser } from "./use-current-user.ts";

async function logOut() {
  await fetchJson("/api/v1/logout", { method: "POST" });
  location.assign("/login");
}

export function AccountLink() {
  const { currentUser } = useCurrentUser();
  if (currentUser?.kind !== "user") return null;
  return (
    <div className="flex">
      <ButtonLink href="/settings/account" variant="ghost" className="min-w-0 shrink! grow justify-start gap-2.5 px-2">
        <CircleUser />
        <span className="truncate">{currentUser.name}</span>
      </ButtonLink>
      <Button variant="ghost" aria-label="Log out" title="Log out" onClick={logOut}>
        <LogOut />
      </Button>
    </div>
  );
}
