"use client";

import { useLabelList } from "#components/data/use-dimensions.ts";
import { Segmented } from "#components/ui/tabs.tsx";
import { type Dimension, isCustomDimension } from "#lib/model/index.ts";
import { DimensionSelect } from "./dimension-select.tsx";

interface DimensionTabsProps {
  label: string;
  options: { value: Dimension; label: string }[];
  value: Dimension;
  onChange: (dimension: Dimension) => void;
}

/** Selects one of a few built-in `options` or, where there are any, a custom label or a tenant attribute. */
export function DimensionTabs({ label, options, value, onChange }: DimensionTabsProps) {
  const { data } = useLabelList();
  const customValue = isCustomDimension(value) ? value : undefined;
  return (
    <div className="flex min-w-0 flex-wrap items-center gap-1.5">
      <Segmented label={label} options={options} value={value} onChange={onChange} />
      {Boolean(customValue || data?.labels.length || data?.attributes.length) && (
        <DimensionSelect
          aria-label="Custom label"
          className="max-w-44"
          none="Label…"
          builtIns={[]}
          value={customValue}
          onChange={(next) => onChange(next ?? options[0]?.value ?? value)}
        />
      )}
    </div>
  );
}
