"use client";

import { useState } from "react";
import { Form } from "#components/access/form.tsx";
import { fetchJson } from "#components/data/api.ts";
import { Button } from "#components/ui/button.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import type { ApiKey } from "#lib/auth/index.ts";
import { LabelPairsField, readLabelPairs } from "./label-pairs.tsx";

export function KeyLabelsDialog({ apiKey: { id, name, labels } }: { apiKey: ApiKey }) {
  const [open, setOpen] = useState(false);
  async function saveLabels(values: FormData) {
    await fetchJson(`/api/v1/keys/${id}`, { method: "PATCH", body: { labels: readLabelPairs(values, "labels") } });
    setOpen(false);
  }
  return (
    <Dialog
      title={`Default labels of ${name}`}
      description="They apply to the records that this key sends from now on. A record's own labels take precedence."
      trigger={
        <Button size="sm" aria-label={`Labels: ${name}`}>
          Labels
        </Button>
      }
      open={open}
      onOpenChange={setOpen}
    >
      <Form label="Save" action={saveLabels}>
        <LabelPairsField label="Default labels" name="labels" example="environment=prod" labels={labels} />
      </Form>
    </Dialog>
  );
}
