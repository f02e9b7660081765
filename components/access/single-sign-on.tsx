"use client";

import { fetchJson } from "#components/data/api.ts";
import { useAction, useApi } from "#components/data/use-api.ts";
import { Button } from "#components/ui/button.tsx";
import { FormError } from "#components/ui/field.tsx";

/** Shown only where single sign-on is set up. */
export function SingleSignOn({ next }: { next?: string | null }) {
  const { data } = useApi<{ oidc: boolean }>("/api/v1/login");
  const start = useAction(async () => {
    location.assign((await fetchJson<{ url: string }>("/api/v1/login/oidc", { body: { next } })).url);
  });
  if (!data?.oidc) return null;
  return (
    <div className="grid gap-2 border-t pt-4">
      <Button disabled={start.isPending} onClick={() => start.mutate()}>
        Use single sign-on
      </Button>
      <FormError error={start.error} />
    </div>
  );
}
