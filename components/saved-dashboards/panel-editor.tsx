"use client";

import { useState } from "react";
import { Form } from "#components/access/form.tsx";
import { FilterEditor } from "#components/alerts/editor/filter-editor.tsx";
import { useDimensions } from "#components/data/use-dimensions.ts";
import { useSloList } from "#components/data/use-lists.ts";
import { METRIC_OPTIONS, MultiSelect } from "#components/explore/query-builder.tsx";
import { Field, FormError, Input, Select } from "#components/ui/field.tsx";
import { NumberField } from "#components/ui/number-field.tsx";
import { ALL_DIMENSIONS, formatDimension } from "#components/view/dimensions.ts";
import type { Dimension, Filter } from "#lib/model/index.ts";
import {
  GRID_COLUMN_COUNT,
  METRICS,
  type MetricName,
  PANEL_SIZE_LIMITS,
  type Panel,
  type PanelLayout,
  panelSchema,
} from "#lib/query/pure.ts";
import { validateInput } from "#lib/util/pure.ts";
import { LivePanel } from "./live-panel.tsx";

const TYPE_LABELS = { timeseries: "Time series", stat: "Stat", table: "Table", headroom: "Headroom", slo: "SLO" };

/** The fields of every panel type, so that changing the type loses none. */
interface PanelDraft {
  type: Panel["type"];
  title: string;
  metrics: MetricName[];
  group_by: Dimension[];
  filter: Filter;
  limit: number;
  style: "line" | "bar";
  slo: string;
}

const NEW_PANEL: PanelDraft = {
  type: "timeseries",
  title: "",
  metrics: ["throttle_rate"],
  group_by: [],
  filter: {},
  limit: 5,
  style: "line",
  slo: "",
};

const FIELDS_BY_TYPE: Record<Panel["type"], (keyof PanelDraft)[]> = {
  timeseries: ["metrics", "group_by", "limit", "style"],
  stat: ["metrics"],
  table: ["metrics", "group_by", "limit"],
  headroom: ["limit"],
  slo: ["slo", "limit"],
};

function getDefaultTitle({ type, metrics, group_by, slo }: PanelDraft): string {
  if (type === "slo" || type === "headroom") return (type === "slo" && slo) || TYPE_LABELS[type];
  const grouping = type !== "stat" && group_by[0] ? ` by ${formatDimension(group_by[0]).toLowerCase()}` : "";
  return `${metrics[0] ? METRICS[metrics[0]].label : TYPE_LABELS[type]}${grouping}`;
}

function parseDraft(draft: PanelDraft, layout?: PanelLayout): Panel {
  const fields = Object.fromEntries(FIELDS_BY_TYPE[draft.type].map((field) => [field, draft[field]]));
  const title = draft.title.trim() || getDefaultTitle(draft);
  return validateInput(panelSchema, { type: draft.type, title, filter: draft.filter, layout, ...fields });
}

function PanelPreview({ draft }: { draft: PanelDraft }) {
  let panel: Panel;
  try {
    panel = parseDraft(draft);
  } catch (error) {
    return <FormError error={error as Error} />;
  }
  return (
    <div className="h-64">
      <LivePanel panel={panel} />
    </div>
  );
}

/** The keyboard's alternative to dragging. Columns and rows are numbered from 1. */
function LayoutFields({ layout: { x, y, w, h } }: { layout: PanelLayout }) {
  const { minW, minH, maxH } = PANEL_SIZE_LIMITS;
  return (
    <div className="grid grid-cols-4 gap-3">
      <NumberField label="Column" name="x" value={x + 1} min={1} max={GRID_COLUMN_COUNT} step={1} required />
      <NumberField label="Row" name="y" value={y + 1} min={1} step={1} required />
      <NumberField label="Width" name="w" value={w} min={minW} max={GRID_COLUMN_COUNT} step={1} required />
      <NumberField label="Height" name="h" value={h} min={minH} max={maxH} step={1} required />
    </div>
  );
}

function readLayoutFields(values: FormData): PanelLayout | undefined {
  const getNumber = (name: string) => Number(values.get(name));
  if (!values.has("w")) return undefined;
  const w = getNumber("w");
  return { x: Math.min(getNumber("x") - 1, GRID_COLUMN_COUNT - w), y: getNumber("y") - 1, w, h: getNumber("h") };
}

export function FilterField({ filter, onChange }: { filter: Filter; onChange: (filter: Filter) => void }) {
  return (
    <div className="flex min-w-0 flex-wrap items-center gap-1.5">
      <span className="w-16 text-muted text-xs">{Object.keys(filter).length > 0 ? "Only" : "All traffic"}</span>
      <FilterEditor filter={filter} onChange={onChange} />
    </div>
  );
}

/** Edits `panel`, or a new one if it is `undefined`. */
export function PanelEditor({ panel, onApply }: { panel?: Panel; onApply: (panel: Panel) => void }) {
  const [storedDraft, setDraft] = useState<PanelDraft>({ ...NEW_PANEL, ...panel });
  const slos = useSloList().data?.slos ?? [];
  const draft = { ...storedDraft, slo: storedDraft.slo || (slos[0]?.name ?? "") };
  const updateDraft = (changes: Partial<PanelDraft>) => setDraft({ ...draft, ...changes });
  const hasField = (field: keyof PanelDraft) => FIELDS_BY_TYPE[draft.type].includes(field);
  const dimensions = new Set([...useDimensions(ALL_DIMENSIONS), ...draft.group_by]);
  return (
    <Form label="Apply" action={async (values) => onApply(parseDraft(draft, readLayoutFields(values)))}>
      <div className="grid grid-cols-2 gap-3">
        <Field label="Title">
          <Input
            name="title"
            maxLength={200}
            placeholder={getDefaultTitle(draft)}
            value={draft.title}
            onChange={(event) => updateDraft({ title: event.target.value })}
          />
        </Field>
        <Field label="Type">
          <Select value={draft.type} onChange={(event) => updateDraft({ type: event.target.value as Panel["type"] })}>
            {Object.entries(TYPE_LABELS).map(([type, label]) => (
              <option key={type} value={type} disabled={type === "slo" && slos.length === 0}>
                {label}
              </option>
            ))}
          </Select>
        </Field>
        {hasField("slo") && (
          <Field label="SLO">
            <Select value={draft.slo} onChange={(event) => updateDraft({ slo: event.target.value })}>
              {[...new Set([...slos.map(({ name }) => name), draft.slo])].map((name) => (
                <option key={name} value={name}>
                  {name}
                </option>
              ))}
            </Select>
          </Field>
        )}
        {hasField("style") && (
          <Field label="Style">
            <Select
              value={draft.style}
              onChange={(event) => updateDraft({ style: event.target.value as PanelDraft["style"] })}
            >
              <option value="line">Lines</option>
              <option value="bar">Stacked bars</option>
            </Select>
          </Field>
        )}
        {hasField("limit") && (
          <NumberField
            label="Groups shown"
            name="limit"
            value={draft.limit}
            min={1}
            step={1}
            required
            onChange={(event) => updateDraft({ limit: event.target.valueAsNumber })}
          />
        )}
      </div>
      {hasField("metrics") && (
        <MultiSelect
          label="Show"
          noun="metric"
          options={METRIC_OPTIONS}
          selected={draft.metrics}
          onChange={(metrics) => updateDraft({ metrics })}
        />
      )}
      {hasField("group_by") && (
        <MultiSelect
          label="Group by"
          noun="label"
          options={Array.from(dimensions, (value) => ({ value, label: formatDimension(value) }))}
          selected={draft.group_by}
          onChange={(group_by) => updateDraft({ group_by })}
        />
      )}
      <FilterField filter={draft.filter} onChange={(filter) => updateDraft({ filter })} />
      {panel?.layout && <LayoutFields layout={panel.layout} />}
      <PanelPreview draft={draft} />
    </Form>
  );
}
