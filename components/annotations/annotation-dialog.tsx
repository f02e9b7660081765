"use client";

import { Flag } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Form } from "#components/access/form.tsx";
import { FilterEditor } from "#components/alerts/editor/filter-editor.tsx";
import { useAlertAccess } from "#components/alerts/use-alerting.ts";
import { fetchJson } from "#components/data/api.ts";
import { Button } from "#components/ui/button.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import { Field, Input, VersionField } from "#components/ui/field.tsx";
import { formatLocalTime, parseLocalTime } from "#components/view/local-time.ts";
import { useTimeZone } from "#components/view/preferences.ts";
import type { Filter } from "#lib/model/index.ts";
import type { Annotation } from "#lib/query/index.ts";
import type { Versioned } from "#lib/util/index.ts";

interface AnnotationDialogProps {
  /** The annotation to edit; without it, the dialog creates one. */
  annotation?: Versioned<Annotation>;
  /** The initial filter of a new annotation. */
  filter?: Filter;
  trigger?: ReactNode;
}

function AnnotationForm({
  annotation,
  filter: initialFilter = {},
  onSaved,
}: AnnotationDialogProps & { onSaved: () => void }) {
  const timeZone = useTimeZone();
  const [filter, setFilter] = useState(annotation?.filter ?? initialFilter);
  const [initialTime] = useState(annotation ? formatLocalTime(annotation.ts, timeZone) : "");

  async function saveAnnotation(values: FormData) {
    const time = String(values.get("ts"));
    // The input has no seconds, so an unchanged time is not sent.
    const ts = time && time !== initialTime ? parseLocalTime(time, timeZone) : undefined;
    const body = { text: values.get("text"), ts, filter };
    await (annotation
      ? fetchJson(`/api/v1/annotations/${annotation.id}`, {
          method: "PUT",
          body: { ...body, version: values.get("version") },
        })
      : fetchJson("/api/v1/annotations", { body }));
    onSaved();
  }

  return (
    <Form label="Save annotation" action={saveAnnotation}>
      <VersionField version={annotation?.version} />
      <Field label="What changed">
        <Input
          name="text"
          required
          maxLength={2000}
          placeholder="Halved the backfill's workers"
          defaultValue={annotation?.text}
        />
      </Field>
      <Field label="Time" hint={`In ${timeZone}.${annotation ? "" : " Leave empty for now."}`}>
        <Input name="ts" type="datetime-local" defaultValue={initialTime} />
      </Field>
      <div className="flex flex-wrap items-center gap-1.5">
        {Object.keys(filter).length > 0 ? "For traffic where" : "For all traffic"}
        <FilterEditor filter={filter} onChange={setFilter} />
      </div>
    </Form>
  );
}

/** Renders nothing for a user who cannot edit. */
export function AnnotationDialog({ trigger, ...formProps }: AnnotationDialogProps) {
  const [open, setOpen] = useState(false);
  if (!useAlertAccess().canEdit) return null;
  const defaultTrigger = (
    <Button>
      <Flag />
      <span className="max-sm:sr-only">Annotate</span>
    </Button>
  );
  return (
    <Dialog
      title={formProps.annotation ? "Edit annotation" : "New annotation"}
      description="It appears on charts and in incident timelines."
      trigger={trigger ?? defaultTrigger}
      open={open}
      onOpenChange={setOpen}
    >
      <AnnotationForm {...formProps} onSaved={() => setOpen(false)} />
    </Dialog>
  );
}
