"use client";

import { useQueryClient } from "@tanstack/react-query";
import { Pencil, Plus, Trash2 } from "lucide-react";
import { useRouter } from "next/navigation";
import { useState } from "react";
import { RANGE_PRESETS } from "#components/controls/range-picker.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useAction } from "#components/data/use-api.ts";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import { Field, FormError, Input, Select } from "#components/ui/field.tsx";
import { Page } from "#components/ui/page.tsx";
import { EmptyState } from "#components/ui/states.tsx";
import { describeRelativeRange } from "#components/view/range.ts";
import { useLeavePrompt } from "#components/view/use-leave-prompt.ts";
import { DefaultRangeContext } from "#components/view/use-range.ts";
import { MAX_PANELS, type Panel, resolvePanelLayouts, type StoredDashboard } from "#lib/query/pure.ts";
import type { Versioned } from "#lib/util/index.ts";
import { LivePanel } from "./live-panel.tsx";
import { FilterField, PanelEditor } from "./panel-editor.tsx";
import { PanelGrid } from "./panel-grid.tsx";
import { SavedFilterScope } from "./saved-filter-scope.tsx";

type Draft = Versioned<StoredDashboard>;

function SettingsFields({ draft, onChange }: { draft: Draft; onChange: (changes: Partial<Draft>) => void }) {
  const zones = new Set([draft.timezone ?? "UTC", "UTC", ...Intl.supportedValuesOf("timeZone")]);
  return (
    <div className="grid gap-3 sm:grid-cols-3">
      <Field label="Name">
        <Input maxLength={200} value={draft.name} onChange={(event) => onChange({ name: event.target.value })} />
      </Field>
      <Field label="Default range">
        <Select value={draft.range} onChange={(event) => onChange({ range: event.target.value })}>
          {[...new Set([...RANGE_PRESETS, draft.range])].map((range) => (
            <option key={range} value={range}>
              {describeRelativeRange(range)}
            </option>
          ))}
        </Select>
      </Field>
      <Field label="Time zone of display links">
        <Select value={draft.timezone ?? ""} onChange={(event) => onChange({ timezone: event.target.value || null })}>
          <option value="">The reporting time zone</option>
          {[...zones].map((zone) => (
            <option key={zone}>{zone}</option>
          ))}
        </Select>
      </Field>
      <div className="sm:col-span-3">
        <FilterField filter={draft.filter} onChange={(filter) => onChange({ filter })} />
      </div>
    </div>
  );
}

/** Edits a copy of `dashboard`. Saving sends the `version` that the copy was made from. */
export function DashboardEditor({ dashboard, onClose }: { dashboard: Draft; onClose: () => void }) {
  const [router, client] = [useRouter(), useQueryClient()];
  const [initial] = useState(dashboard);
  const [draft, setDraft] = useState(dashboard);
  // An index of `draft.panels.length` is a new panel.
  const [editedIndex, setEditedIndex] = useState<number | null>(null);
  useLeavePrompt(draft !== initial);
  const updateDraft = (changes: Partial<Draft>) => setDraft({ ...draft, ...changes });
  const { id, ...body } = draft;
  const path = `/api/v1/dashboards/${id}`;
  const saveMutation = useAction(async () => {
    client.setQueryData([path, undefined], await fetchJson(path, { method: "PUT", body }));
    onClose();
  });
  const deleteDashboard = async () => {
    await fetchJson(path, { method: "DELETE" });
    router.replace("/dashboards");
  };
  const layouts = resolvePanelLayouts(draft.panels);
  const panels = draft.panels.map((panel, index) => ({ ...panel, layout: layouts[index] }));
  const applyPanel = (panel: Panel) => {
    updateDraft({ panels: (panels as Panel[]).toSpliced(editedIndex ?? 0, 1, panel) });
    setEditedIndex(null);
  };
  const renderPanelActions = ({ title }: Panel, index: number) => (
    <span className="-mr-2 flex">
      <Button variant="ghost" size="sm" aria-label={`Edit ${title}`} onClick={() => setEditedIndex(index)}>
        <Pencil />
      </Button>
      <Button
        variant="ghost"
        size="sm"
        aria-label={`Remove ${title}`}
        onClick={() => updateDraft({ panels: panels.toSpliced(index, 1) })}
      >
        <Trash2 />
      </Button>
    </span>
  );
  const actions = (
    <>
      <ConfirmButton
        label="Delete"
        title={`Delete ${initial.name}?`}
        action={deleteDashboard}
        variant="secondary"
        size="md"
      >
        It is removed for everyone, and its display links stop working.
      </ConfirmButton>
      <Button disabled={panels.length >= MAX_PANELS} onClick={() => setEditedIndex(panels.length)}>
        <Plus />
        Add panel
      </Button>
      <Button onClick={onClose}>Cancel</Button>
      <Button variant="primary" disabled={saveMutation.isPending} onClick={() => saveMutation.mutate()}>
        Save
      </Button>
    </>
  );
  return (
    <Page title={initial.name} description="Drag a panel by its title, and resize it by its corner." actions={actions}>
      <FormError error={saveMutation.error} />
      <Card>
        <SettingsFields draft={draft} onChange={updateDraft} />
      </Card>
      <DefaultRangeContext value={draft.range}>
        <SavedFilterScope filter={draft.filter}>
          {panels.length === 0 && <EmptyState title="No panels yet">Add one here, or from any chart.</EmptyState>}
          <PanelGrid
            panels={panels}
            onLayoutChange={(next) =>
              updateDraft({ panels: panels.map((panel, index) => ({ ...panel, layout: next[index] })) })
            }
          >
            {(panel, index) => <LivePanel panel={panel} actions={renderPanelActions(panel, index)} />}
          </PanelGrid>
          <Dialog
            title={editedIndex === panels.length ? "Add panel" : "Edit panel"}
            placement="side"
            open={editedIndex !== null}
            onOpenChange={() => setEditedIndex(null)}
          >
            {editedIndex !== null && <PanelEditor panel={panels[editedIndex]} onApply={applyPanel} />}
          </Dialog>
        </SavedFilterScope>
      </DefaultRangeContext>
    </Page>
  );
}
