"use client";

import type { ComponentProps } from "react";
import { useDimensions } from "#components/data/use-dimensions.ts";
import { Select } from "#components/ui/field.tsx";
import { formatDimension, TRAFFIC_DIMENSIONS } from "#components/view/dimensions.ts";
import type { Dimension } from "#lib/model/index.ts";

interface DimensionSelectProps extends Omit<ComponentProps<"select">, "value" | "onChange"> {
  value: Dimension | undefined;
  onChange: (dimension: Dimension | undefined) => void;
  /** The text of the empty option, if there is one. */
  none?: string;
  /** By default, the dimensions that apply to whole requests. */
  builtIns?: readonly Dimension[];
}

/** Selects one of `builtIns`, a custom label or a tenant attribute. */
export function DimensionSelect({
  value,
  onChange,
  none,
  builtIns = TRAFFIC_DIMENSIONS,
  ...props
}: DimensionSelectProps) {
  const dimensions = new Set([...useDimensions(builtIns), ...(value ? [value] : [])]);
  return (
    <Select
      value={value ?? ""}
      onChange={(event) => onChange((event.target.value as Dimension) || undefined)}
      {...props}
    >
      {none && <option value="">{none}</option>}
      {[...dimensions].map((dimension) => (
        <option key={dimension} value={dimension}>
          {formatDimension(dimension)}
        </option>
      ))}
    </Select>
  );
}
