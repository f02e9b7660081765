"use client";

import { useQuery } from "@tanstack/react-query";
import { useParams, useRouter } from "next/navigation";
import { useState } from "react";
import { Form } from "#components/access/form.tsx";
import { FilterEditor } from "#components/alerts/editor/filter-editor.tsx";
import { DimensionSelect } from "#components/controls/dimension-select.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Card } from "#components/ui/card.tsx";
import { Field, Input, Select } from "#components/ui/field.tsx";
import { NumberField } from "#components/ui/number-field.tsx";
import { Page } from "#components/ui/page.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { describeRelativeRange } from "#components/view/range.ts";
import { useDebounced } from "#components/view/use-debounced.ts";
import { useLeavePrompt } from "#components/view/use-leave-prompt.ts";
import type { Slo, StoredSlo } from "#lib/alerts/index.ts";
import type { Indicator, Objective, SloReport } from "#lib/analysis/index.ts";
import { buildSloLink, roundUpLatency } from "#lib/model/index.ts";
import type { Versioned } from "#lib/util/index.ts";
import { describeObjective } from "./describe.ts";
import { SLOS_PAGE } from "./slo-page.tsx";
import { SloReportView } from "./slo-report.tsx";

const NEW_SLO: Slo = {
  name: "",
  description: "",
  target: 0.999,
  window: "30d",
  filter: {},
  group_by: [],
  indicator: { type: "availability" },
};

const INDICATORS: Record<string, { label: string; indicator: Indicator }> = {
  availability: { label: "It succeeds", indicator: { type: "availability" } },
  impact: { label: "It is neither failed nor delayed", indicator: { type: "impact" } },
  e2e_ms: { label: "It finishes in time", indicator: { type: "latency", metric: "e2e_ms", threshold_ms: 10_000 } },
  ttft_ms: {
    label: "Its first byte is in time",
    indicator: { type: "latency", metric: "ttft_ms", threshold_ms: 2000 },
  },
};

const WINDOWS = ["1d", "7d", "28d", "30d", "90d", "month"];

const isComplete = ({ target, indicator }: Objective) =>
  target > 0 && target < 1 && (indicator.type !== "latency" || indicator.threshold_ms > 0);

function describeRounding(thresholdMs: number): string | undefined {
  const counted = roundUpLatency(thresholdMs);
  return counted > thresholdMs
    ? `Counted as ${counted.toLocaleString("en-US")} ms, the next stored boundary.`
    : undefined;
}

function ObjectiveFields({
  objective,
  onChange,
}: {
  objective: Objective;
  onChange: (change: Partial<Objective>) => void;
}) {
  const { indicator, target, window, group_by, filter } = objective;
  return (
    <>
      <Field label="A request is good if">
        <Select
          value={indicator.type === "latency" ? indicator.metric : indicator.type}
          onChange={(event) => onChange({ indicator: INDICATORS[event.target.value]?.indicator })}
        >
          {Object.entries(INDICATORS).map(([value, { label }]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </Select>
      </Field>
      {indicator.type === "latency" && (
        <NumberField
          key={indicator.metric}
          name="indicator"
          label="Threshold (ms)"
          hint={describeRounding(indicator.threshold_ms)}
          required
          min={1}
          value={indicator.threshold_ms}
          onChange={(event) => onChange({ indicator: { ...indicator, threshold_ms: event.target.valueAsNumber || 0 } })}
        />
      )}
      <div className="grid grid-cols-2 gap-3">
        <NumberField
          label="Target (%)"
          required
          min={0.001}
          max={99.9999}
          value={Number((target * 100).toPrecision(10))}
          onChange={(event) => onChange({ target: Number((event.target.valueAsNumber / 100).toPrecision(10)) || 0 })}
        />
        <Field label="Window">
          <Select value={window} onChange={(event) => onChange({ window: event.target.value })}>
            {[...new Set([...WINDOWS, window])].map((option) => (
              <option key={option} value={option}>
                {option === "month" ? "Calendar month" : describeRelativeRange(option)}
              </option>
            ))}
          </Select>
        </Field>
      </div>
      {[...group_by, undefined].map((dimension, index) => (
        <Field key={dimension ?? ""} label={index === 0 ? "A separate budget for each" : "And for each"}>
          <DimensionSelect
            none="None"
            value={dimension}
            onChange={(next) =>
              onChange({ group_by: [...new Set(group_by.toSpliced(index, 1, ...(next ? [next] : [])))] })
            }
          />
        </Field>
      ))}
      <div className="flex flex-wrap items-center gap-1.5">
        {Object.keys(filter).length > 0 ? "For traffic where" : "For all traffic"}
        <FilterEditor filter={filter} onChange={(next) => onChange({ filter: next })} />
      </div>
    </>
  );
}

function ObjectivePreview({ objective }: { objective: Objective }) {
  const debounced = useDebounced(objective);
  const query = useApi<SloReport>("/api/v1/slos/preview", { body: debounced, enabled: isComplete(debounced) });
  if (!isComplete(debounced)) return <Notice>Enter a target below 100% and any threshold to see a preview.</Notice>;
  return (
    <section aria-label="Preview" className="grid min-w-0 gap-4">
      <Notice tone="accent">Preview on stored data: {describeObjective(debounced)}.</Notice>
      <QueryBoundary query={query} height={480}>
        {(report) => <SloReportView objective={debounced} report={report} />}
      </QueryBoundary>
    </section>
  );
}

function SloEditor({ saved }: { saved?: Versioned<StoredSlo> }) {
  const router = useRouter();
  const { name, description, target, window, filter, group_by, indicator } = saved ?? NEW_SLO;
  const [objective, setObjective] = useState<Objective>({ target, window, filter, group_by, indicator });
  const [isDirty, setDirty] = useState(false);
  useLeavePrompt(isDirty);
  async function saveSlo(values: FormData) {
    const body = {
      ...objective,
      name: values.get("name"),
      description: values.get("description"),
      version: saved?.version,
    };
    const path = saved ? `/api/v1/slos/${saved.id}` : "/api/v1/slos";
    const { id } = await fetchJson<StoredSlo>(path, { method: saved ? "PUT" : "POST", body });
    setDirty(false);
    router.push(buildSloLink(id));
  }
  function changeObjective(change: Partial<Objective>) {
    setObjective({ ...objective, ...change });
    setDirty(true);
  }
  return (
    <div className="grid items-start gap-4 lg:grid-cols-[20rem_minmax(0,1fr)]">
      <Card>
        <Form label="Save SLO" action={saveSlo}>
          <Field label="Name">
            <Input
              name="name"
              required
              maxLength={150}
              defaultValue={name}
              onChange={() => setDirty(true)}
              placeholder="Gold availability"
            />
          </Field>
          <ObjectiveFields objective={objective} onChange={changeObjective} />
          <Field label="Description">
            <Input name="description" defaultValue={description} onChange={() => setDirty(true)} />
          </Field>
          <p className="text-muted text-xs">An SLO has two alert rules on its burn rate: a page and a ticket.</p>
        </Form>
      </Card>
      <ObjectivePreview objective={objective} />
    </div>
  );
}

export function NewSloPage() {
  return (
    <Page title="New SLO" parent={SLOS_PAGE}>
      <SloEditor />
    </Page>
  );
}

export function EditSloPage() {
  const { id } = useParams<{ id: string }>();
  // Never cached or refreshed, so that the form and its version are from the same read.
  const query = useQuery({
    queryKey: ["SLO to edit", id],
    queryFn: () => fetchJson<Versioned<StoredSlo>>(`/api/v1/slos/${id}`),
    staleTime: "static",
    gcTime: 0,
  });
  return (
    <Page title="Edit SLO" parent={SLOS_PAGE}>
      <QueryBoundary query={query} height={480}>
        {(saved) => <SloEditor saved={saved} />}
      </QueryBoundary>
    </Page>
  );
}
