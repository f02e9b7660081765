"use client";

import { CirclePause } from "lucide-react";
import { type ReactNode, useId, useState } from "react";
import { Form } from "#components/access/form.tsx";
import { DurationInput } from "#components/alerts/quantity-input.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { Button } from "#components/ui/button.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import { Field, Input, Select } from "#components/ui/field.tsx";
import { formatDimension } from "#components/view/dimensions.ts";
import { useDebounced } from "#components/view/use-debounced.ts";
import type { Filter } from "#lib/model/index.ts";
import type { QueryResponse } from "#lib/query/pure.ts";
import type { CapUnit, OverrideEffect, OverrideFilter } from "#lib/quota/pure.ts";
import { ceilTo, formatIsoTime, HOUR, MINUTE, type TimeRange, UserError } from "#lib/util/pure.ts";
import { GovernedShareNotice, OverridePreview, type Period } from "./override-preview.tsx";
import { useCanOverride } from "./use-overrides.ts";

const FILTER_LABELS = ["tenant", "workload", "pool"] as const;
type FilterLabel = (typeof FILTER_LABELS)[number];

const ACTIONS: Record<"paused" | CapUnit, { name: string; amountLabel?: string }> = {
  paused: { name: "Pause" },
  rpm: { name: "Cap requests", amountLabel: "Requests a minute" },
  tpm: { name: "Cap tokens", amountLabel: "Tokens a minute" },
  max_share: { name: "Cap share of a pool", amountLabel: "Percent of the limit" },
};
type OverrideAction = keyof typeof ACTIONS;

interface OverrideDialogProps {
  /** Fills in each of tenant, workload and pool for which it has exactly one value. */
  filter?: Filter;
  /** The traffic for the preview and the governed share. Default: the last hour. */
  range?: TimeRange;
  trigger?: ReactNode;
}

function getSingleValue(condition: Filter[FilterLabel]): string {
  return (Array.isArray(condition) && condition.length === 1 && condition[0]) || "";
}

const buildFilter = (values: Partial<Record<FilterLabel, string>>): OverrideFilter =>
  Object.fromEntries(FILTER_LABELS.flatMap((label) => (values[label] ? [[label, [values[label]]]] : [])));

function getPeriod(range: TimeRange | undefined): Period {
  const to = ceilTo(Math.min(range?.to ?? Number.POSITIVE_INFINITY, Date.now()), MINUTE);
  return { from: formatIsoTime(Math.min(range?.from ?? to - HOUR, to - MINUTE)), to: formatIsoTime(to) };
}

interface LabelInputProps {
  label: FilterLabel;
  value: string;
  /** Selects the traffic whose values are suggested. */
  filter: OverrideFilter;
  period: Period;
  onChange: (value: string) => void;
}

function LabelInput({ label, value, filter, period, onChange }: LabelInputProps) {
  const listId = useId();
  const query = { metrics: ["quota_tokens"], group_by: [label], order_by: "-quota_tokens", limit: 50 };
  const body = { ...query, ...period, filter: { ...filter, [label]: undefined } };
  const rows = useApi<QueryResponse>("/api/v1/query", { body }).data?.rows ?? [];
  return (
    <Field label={formatDimension(label)} className={label === "pool" ? "col-span-2" : undefined}>
      <Input list={listId} placeholder="Any" value={value} onChange={(event) => onChange(event.target.value)} />
      <datalist id={listId}>{rows.map((row) => row[label] && <option key={row[label]} value={row[label]} />)}</datalist>
    </Field>
  );
}

function OverrideForm({ filter: initialFilter = {}, range, onDone }: OverrideDialogProps & { onDone: () => void }) {
  const [period] = useState(() => getPeriod(range));
  const [values, setValues] = useState(() =>
    Object.fromEntries(FILTER_LABELS.map((label) => [label, getSingleValue(initialFilter[label])])),
  );
  const [action, setAction] = useState<OverrideAction>("paused");
  const [amount, setAmount] = useState("");
  const [duration, setDuration] = useState("1h");
  const debouncedFilter = buildFilter(useDebounced(values));
  const { amountLabel } = ACTIONS[action];

  const filter = buildFilter(values);
  const hasTarget = Boolean(filter.tenant ?? filter.workload);
  const effect: OverrideEffect =
    action === "paused"
      ? { filter, paused: true }
      : { filter, paused: false, [action]: Number(amount) / (action === "max_share" ? 100 : 1) };

  async function createOverride(fields: FormData) {
    if (!hasTarget) throw new UserError("Enter a tenant or a workload.");
    await fetchJson("/api/v1/overrides", { body: { ...effect, for: duration, reason: fields.get("reason") } });
    onDone();
  }

  return (
    <Form label={action === "paused" ? "Pause" : "Cap"} action={createOverride}>
      <div className="grid grid-cols-2 gap-3">
        {FILTER_LABELS.map((label) => (
          <LabelInput
            key={label}
            label={label}
            value={values[label] ?? ""}
            filter={debouncedFilter}
            period={period}
            onChange={(value) => setValues({ ...values, [label]: value })}
          />
        ))}
        <Field label="Action">
          <Select value={action} onChange={(event) => setAction(event.target.value as OverrideAction)}>
            {Object.entries(ACTIONS).map(([value, { name }]) => (
              <option key={value} value={value}>
                {name}
              </option>
            ))}
          </Select>
        </Field>
        {amountLabel && (
          <Field label={amountLabel}>
            <Input
              type="number"
              required
              step="any"
              {...(action === "max_share" ? { min: 0.01, max: 100 } : { min: 1 })}
              value={amount}
              onChange={(event) => setAmount(event.target.value)}
            />
          </Field>
        )}
      </div>
      <div className="flex items-center gap-2">
        For <DurationInput label="Duration" value={duration} onChange={setDuration} />
      </div>
      <Field label="Reason">
        <Input name="reason" maxLength={1000} placeholder="Backfill is exhausting the quota" />
      </Field>
      {(debouncedFilter.tenant ?? debouncedFilter.workload) && (
        <GovernedShareNotice filter={debouncedFilter} period={period} />
      )}
      {hasTarget && (action === "paused" || Number(amount) > 0) && (
        <OverridePreview key={JSON.stringify(effect)} effect={effect} period={period} />
      )}
    </Form>
  );
}

/** A button that opens the form for a new override. Renders nothing for a user who cannot create one. */
export function OverrideDialog({ trigger, ...formProps }: OverrideDialogProps) {
  const [open, setOpen] = useState(false);
  if (!useCanOverride()) return null;
  return (
    <Dialog
      title="Cap or pause traffic"
      description="Every governor applies it within 5 seconds, and it ends by itself."
      trigger={
        trigger ?? (
          <Button>
            <CirclePause />
            <span className="max-sm:sr-only">Cap or pause</span>
          </Button>
        )
      }
      open={open}
      onOpenChange={setOpen}
    >
      <OverrideForm {...formProps} onDone={() => setOpen(false)} />
    </Dialog>
  );
}
