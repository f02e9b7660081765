"use client";

import { Grid2x2Plus } from "lucide-react";
import { useState } from "react";
import { Form } from "#components/access/form.tsx";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { fetchJson } from "#components/data/api.ts";
import { useDashboardList } from "#components/data/use-lists.ts";
import { Button, ButtonLink } from "#components/ui/button.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import { Field, Input, Select } from "#components/ui/field.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { useRange } from "#components/view/use-range.ts";
import type { PanelInput, StoredDashboard } from "#lib/query/pure.ts";

function AddPanelForm({ panel }: { panel: PanelInput }) {
  const query = useDashboardList();
  const { relative } = useRange();
  const [selectedId, setSelectedId] = useState<string>();
  const [saved, setSaved] = useState<StoredDashboard>();
  if (saved) {
    return (
      <div role="status" className="flex flex-wrap items-center justify-between gap-3">
        <p className="wrap-anywhere">Added to {saved.name}.</p>
        <ButtonLink href={`/dashboards/${saved.id}`} variant="primary">
          Open dashboard
        </ButtonLink>
      </div>
    );
  }
  const id = selectedId ?? query.data?.dashboards[0]?.id ?? "";
  const savePanel = async (values: FormData) => {
    const panels = [{ ...panel, title: values.get("title") }];
    const [path, body] = id
      ? [`/api/v1/dashboards/${id}/panels`, { panels }]
      : ["/api/v1/dashboards", { name: values.get("name"), range: relative ?? undefined, panels }];
    setSaved(await fetchJson<StoredDashboard>(path, { body }));
  };
  return (
    <QueryBoundary query={query} height={170}>
      {({ dashboards }) => (
        <Form label="Add panel" action={savePanel}>
          <Field label="Title">
            <Input name="title" required maxLength={200} defaultValue={panel.title} />
          </Field>
          <Field label="Dashboard">
            <Select value={id} onChange={(event) => setSelectedId(event.target.value)}>
              {dashboards.map((dashboard) => (
                <option key={dashboard.id} value={dashboard.id}>
                  {dashboard.name}
                </option>
              ))}
              <option value="">A new dashboard</option>
            </Select>
          </Field>
          {!id && (
            <Field label="Name">
              <Input name="name" required maxLength={200} />
            </Field>
          )}
        </Form>
      )}
    </QueryBoundary>
  );
}

/** Saves `panel` to a dashboard. Renders nothing for a user who cannot edit. */
export function AddToDashboard({ panel }: { panel: PanelInput }) {
  if (!useCurrentUser().hasPermission("edit")) return null;
  const trigger = (
    <Button
      variant="ghost"
      size="sm"
      title="Add to dashboard"
      aria-label="Add to dashboard"
      className="-my-1 self-center"
    >
      <Grid2x2Plus />
    </Button>
  );
  return (
    <Dialog title="Add to dashboard" description="The panel keeps this page's filters." trigger={trigger}>
      <AddPanelForm panel={panel} />
    </Dialog>
  );
}
