"use client";

import { Bookmark } from "lucide-react";
import { useSearchParams } from "next/navigation";
import { type FormEvent, useState } from "react";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { ManagedBadge } from "#components/configuration/managed-badge.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useAction, useApi } from "#components/data/use-api.ts";
import { Button } from "#components/ui/button.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { FormError, Input } from "#components/ui/field.tsx";
import { Link } from "#components/ui/link.tsx";
import { Popover } from "#components/ui/popover.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import type { SavedView } from "#lib/query/index.ts";

export function SavedViews() {
  const canEdit = useCurrentUser().hasPermission("edit");
  const search = useSearchParams().toString();
  const [open, setOpen] = useState(false);
  const [name, setName] = useState("");
  const query = useApi<{ views: SavedView[] }>("/api/v1/views");
  const saveMutation = useAction(() => fetchJson("/api/v1/views", { body: { name, search } }));
  const handleSubmit = (event: FormEvent) => {
    event.preventDefault();
    saveMutation.mutate(undefined, { onSuccess: () => setName("") });
  };
  const current = query.data?.views.find((view) => view.search === search);
  const trigger = (
    <Button aria-label={current ? `Saved views: ${current.name}` : undefined}>
      <Bookmark />
      <span className="max-w-40 truncate">{current?.name ?? "Saved views"}</span>
    </Button>
  );

  return (
    <Popover label="Saved views" trigger={trigger} open={open} onOpenChange={setOpen} className="w-80">
      <QueryBoundary query={query} height={48}>
        {({ views }) => (
          <ul className="max-h-72 overflow-y-auto p-1">
            {views.length === 0 && <li className="p-2 text-muted">No view has been saved yet.</li>}
            {views.map((view) => (
              <li key={view.id} className="flex items-center">
                <Link
                  href={`/explore?${view.search}`}
                  onClick={() => setOpen(false)}
                  className="grow truncate rounded px-2 leading-7 -outline-offset-2 hover:bg-subtle"
                >
                  {view.name}
                </Link>
                <ManagedBadge section="views" name={view.name} />
                {canEdit && (
                  <ConfirmButton
                    label="Delete"
                    title={`Delete “${view.name}”?`}
                    action={() => fetchJson(`/api/v1/views/${view.id}`, { method: "DELETE" })}
                  >
                    It is removed for everyone. Links to it keep working.
                  </ConfirmButton>
                )}
              </li>
            ))}
          </ul>
        )}
      </QueryBoundary>
      {canEdit && (
        <form onSubmit={handleSubmit} className="grid gap-1 border-t p-2">
          <div className="flex gap-1.5">
            <Input
              aria-label="Name of this view"
              placeholder="Name this view"
              required
              maxLength={200}
              className="grow"
              value={name}
              onChange={(event) => setName(event.target.value)}
            />
            <Button type="submit" variant="primary" disabled={saveMutation.isPending}>
              Save
            </Button>
          </div>
          <FormError error={saveMutation.error} />
        </form>
      )}
    </Popover>
  );
}
