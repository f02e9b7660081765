"use client";

import { X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Form } from "#components/access/form.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useDimensions } from "#components/data/use-dimensions.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Button } from "#components/ui/button.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import { Field, Input, Select } from "#components/ui/field.tsx";
import type { Alert, AlertLabels, Incident, Silence } from "#lib/alerts/index.ts";
import { toMilliseconds } from "#lib/alerts/pure.ts";
import { DIMENSIONS } from "#lib/model/index.ts";
import { formatCount, formatIsoTime, formatLabel, parseDuration, UserError } from "#lib/util/pure.ts";
import { DurationInput } from "./quantity-input.tsx";
import { useAlerts, useRules } from "./use-alerting.ts";

export const matchesSilence = (
  { rule, labels, incident }: Pick<Silence, "rule" | "labels"> & Partial<Silence>,
  alert: Alert,
) =>
  (!rule || rule === alert.rule) &&
  (!incident || incident === alert.incident_id) &&
  Object.entries(labels).every(([name, value]) => alert.labels[name] === value);

interface SilenceTarget {
  /** Fills in the rule and labels. */
  alert?: Alert;
  /** Restricts the silence to this incident. */
  incident?: Incident;
}

function SilenceForm({ alert, incident, onDone }: SilenceTarget & { onDone: () => void }) {
  const [rule, setRule] = useState(alert?.rule ?? "");
  const [labels, setLabels] = useState<AlertLabels>(alert?.labels ?? {});
  const [duration, setDuration] = useState("2h");
  const [delay, setDelay] = useState("0s");
  const labelNames = [...useDimensions(DIMENSIONS), "budget"];
  const rules = useRules().data?.rules ?? [];
  const matchCount = useAlerts().data?.alerts.filter((open) =>
    matchesSilence({ rule, labels, incident: incident?.id }, open),
  ).length;
  const silencesEverything = !incident && !rule && Object.keys(labels).length === 0;

  async function createSilence(values: FormData) {
    if (!parseDuration(duration)) throw new UserError("Enter a length of more than 0.");
    if (parseDuration(delay) === null) throw new UserError("Enter a delay of 0 or more, in whole seconds.");
    const starts_at = toMilliseconds(delay) > 0 ? formatIsoTime(Date.now() + toMilliseconds(delay)) : undefined;
    const body = {
      rule: rule || null,
      incident: incident?.id,
      labels,
      starts_at,
      for: duration,
      comment: values.get("comment"),
    };
    await fetchJson("/api/v1/silences", { body });
    onDone();
  }

  return (
    <Form label="Silence" action={createSilence}>
      <Field label="Rule">
        <Select value={rule} onChange={(event) => setRule(event.target.value)}>
          <option value="">{incident ? "Every rule in this incident" : "Every rule"}</option>
          {rules.map(({ id, name }) => (
            <option key={id} value={name}>
              {name}
            </option>
          ))}
        </Select>
      </Field>
      <fieldset className="grid min-w-0 gap-1.5">
        <legend className="mb-1 font-medium text-xs">Only alerts with these labels</legend>
        {Object.entries(labels).map(([name, value]) => (
          <div key={name} className="flex items-center gap-2">
            <span className="wrap-anywhere w-32 shrink-0 text-muted">{name}</span>
            <Input
              aria-label={name}
              className="grow"
              placeholder={formatLabel(null)}
              value={value ?? ""}
              onChange={(event) => setLabels({ ...labels, [name]: event.target.value || null })}
            />
            <Button
              variant="ghost"
              size="sm"
              aria-label={`Remove ${name}`}
              onClick={() => setLabels(({ [name]: _, ...others }) => others)}
            >
              <X />
            </Button>
          </div>
        ))}
        <Select
          aria-label="Add a label"
          className="justify-self-start"
          value=""
          onChange={(event) => setLabels({ ...labels, [event.target.value]: null })}
        >
          <option value="">Add a label…</option>
          {labelNames
            .filter((name) => !(name in labels))
            .map((name) => (
              <option key={name}>{name}</option>
            ))}
        </Select>
      </fieldset>
      <div className="flex flex-wrap items-center gap-2">
        For <DurationInput label="Length" value={duration} onChange={setDuration} />
        starting in <DurationInput label="Delay" value={delay} onChange={setDelay} />
      </div>
      <Field label="Reason">
        <Input name="comment" maxLength={1000} placeholder="Quota increase requested" />
      </Field>
      {silencesEverything ? (
        <Notice tone="warn">This silences every alert of every rule.</Notice>
      ) : (
        matchCount !== undefined && <Notice>This covers {formatCount(matchCount, "open alert")} now.</Notice>
      )}
    </Form>
  );
}

export function SilenceDialog({ trigger, ...target }: SilenceTarget & { trigger: ReactNode }) {
  const [open, setOpen] = useState(false);
  return (
    <Dialog
      title={target.incident ? "Silence this incident" : "Silence alerts"}
      description="They still show here, and send no notification until the silence ends."
      trigger={trigger}
      open={open}
      onOpenChange={setOpen}
    >
      <SilenceForm {...target} onDone={() => setOpen(false)} />
    </Dialog>
  );
}
