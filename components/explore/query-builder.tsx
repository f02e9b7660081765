"use client";

import { Plus, X } from "lucide-react";
import { useState } from "react";
import { useDimensions } from "#components/data/use-dimensions.ts";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Input, Select } from "#components/ui/field.tsx";
import { MenuItem, Popover } from "#components/ui/popover.tsx";
import { Segmented } from "#components/ui/tabs.tsx";
import { ALL_DIMENSIONS, formatDimension } from "#components/view/dimensions.ts";
import { METRIC_NAMES, METRICS } from "#lib/query/pure.ts";
import { EXPLORE_STEPS, type Exploration, isStepAllowed } from "./use-exploration.ts";

interface Option<Value> {
  value: Value;
  label: string;
  meaning?: string;
}

interface MultiSelectProps<Value> {
  label: string;
  noun: string;
  options: Option<Value>[];
  selected: Value[];
  onChange: (selected: Value[]) => void;
}

export function MultiSelect<Value extends string>({
  label,
  noun,
  options,
  selected,
  onChange,
}: MultiSelectProps<Value>) {
  const [search, setSearch] = useState("");
  const toggleValue = (value: Value) =>
    onChange(selected.includes(value) ? selected.filter((other) => other !== value) : [...selected, value]);
  const matches = options.filter((option) =>
    `${option.label} ${option.value}`.toLowerCase().includes(search.trim().toLowerCase()),
  );
  const addButton = (
    <Button variant="ghost" size="sm">
      <Plus />
      Add {noun}
    </Button>
  );
  return (
    <div className="flex min-w-0 flex-wrap items-center gap-1.5">
      <span className="w-16 text-muted text-xs">{label}</span>
      {selected.map((value) => {
        const option = options.find((candidate) => candidate.value === value);
        return (
          <Button
            key={value}
            size="sm"
            title={option?.meaning}
            aria-label={`Remove ${option?.label}`}
            onClick={() => toggleValue(value)}
          >
            {option?.label}
            <X />
          </Button>
        );
      })}
      <Popover label={label} trigger={addButton} onOpenChange={() => setSearch("")} className="grid w-64 gap-1 p-1">
        <Input
          type="search"
          aria-label={`Find a ${noun}`}
          placeholder={`Find a ${noun}`}
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
        <div className="max-h-80 overflow-y-auto">
          {matches.map(({ value, label, meaning }) => (
            <MenuItem
              key={value}
              title={meaning}
              selected={selected.includes(value)}
              onClick={() => toggleValue(value)}
            >
              {label}
            </MenuItem>
          ))}
          {matches.length === 0 && <p className="p-2 text-muted">No {noun} has that name.</p>}
        </div>
      </Popover>
    </div>
  );
}

export const METRIC_OPTIONS = METRIC_NAMES.map((value) => ({
  value,
  label: METRICS[value].label,
  meaning: METRICS[value].meaning,
}));
const KINDS = [
  { value: "line", label: "Lines" },
  { value: "bar", label: "Stacked bars" },
] as const;

export function QueryBuilder({ exploration: { query, range, chosenStep, kind, set } }: { exploration: Exploration }) {
  const dimensions = new Set([...useDimensions(ALL_DIMENSIONS), ...query.group_by]);
  const labelOptions = Array.from(dimensions, (value) => ({ value, label: formatDimension(value) }));
  return (
    <Card>
      <div className="flex flex-wrap items-start justify-between gap-3">
        <div className="grid min-w-0 flex-1 basis-80 gap-2">
          <MultiSelect
            label="Show"
            noun="metric"
            options={METRIC_OPTIONS}
            selected={query.metrics}
            onChange={(metrics) => set({ metrics })}
          />
          <MultiSelect
            label="Group by"
            noun="label"
            options={labelOptions}
            selected={query.group_by}
            onChange={(group_by) => set({ group_by })}
          />
        </div>
        <div className="flex gap-1.5">
          <Select
            aria-label="Step"
            value={chosenStep ?? ""}
            onChange={(event) => set({ step: EXPLORE_STEPS.find((step) => step === event.target.value) ?? null })}
          >
            <option value="">{chosenStep ? "Automatic step" : `Automatic step (${range.step})`}</option>
            {EXPLORE_STEPS.map((step) => (
              <option key={step} value={step} disabled={!isStepAllowed(range, step)}>
                Every {step}
              </option>
            ))}
          </Select>
          <Segmented label="Draw counts as" options={KINDS} value={kind} onChange={(next) => set({ kind: next })} />
        </div>
      </div>
    </Card>
  );
}
