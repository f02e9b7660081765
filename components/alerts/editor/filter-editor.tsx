"use client";

import { ListFilter } from "lucide-react";
import { useState } from "react";
import { useDimensions } from "#components/data/use-dimensions.ts";
import { useMetrics } from "#components/data/use-metrics.ts";
import { Button } from "#components/ui/button.tsx";
import { Input, Select } from "#components/ui/field.tsx";
import { MenuItem, Popover } from "#components/ui/popover.tsx";
import { omitFilter } from "#components/view/dimensions.ts";
import { createTrailingRange } from "#components/view/range.ts";
import { useNow } from "#components/view/use-now.ts";
import { describeFilter } from "#lib/alerts/pure.ts";
import { DIMENSIONS, type Dimension, type Filter, THROTTLE_CLASSES } from "#lib/model/index.ts";
import { DAY, formatLabel, HOUR } from "#lib/util/pure.ts";
import { Chip } from "./sentence.tsx";

const MAX_VISIBLE_VALUES = 50;

/** Offered whether or not they have been seen: a rule is often for what has not happened yet. */
const KNOWN_VALUES: Partial<Record<Dimension, readonly string[]>> = {
  throttle_class: THROTTLE_CLASSES,
  throttled_by: ["provider", "gateway"],
  service_tier: ["batch"],
};

interface FilterProps {
  filter: Filter;
  onChange: (filter: Filter) => void;
}

function useSeenValues(dimension: Dimension) {
  const range = { ...createTrailingRange(7 * DAY, useNow(HOUR) + HOUR, "UTC"), refresh: false as const };
  const metric = dimension === "queue" ? "queue_depth" : "attempts";
  const { data, isPlaceholderData } = useMetrics(range, {
    metrics: [metric],
    group_by: [dimension],
    order_by: `-${metric}`,
  });
  return isPlaceholderData ? [] : (data?.rows.map((row) => row[dimension] ?? null) ?? []);
}

function FilterPicker({ filter, onChange, first }: FilterProps & { first: Dimension }) {
  const [dimension, setDimension] = useState(first);
  const dimensions = useDimensions(DIMENSIONS);
  const [search, setSearch] = useState("");
  const [prefersNot, setPrefersNot] = useState(false);
  const allowed = filter[dimension];
  const excluded = allowed ? !Array.isArray(allowed) : prefersNot;
  const selectedValues = Array.isArray(allowed) ? allowed : (allowed?.not ?? []);
  const setValues = (values: (string | null)[], not: boolean) => {
    setPrefersNot(not);
    onChange(
      values.length > 0 ? { ...filter, [dimension]: not ? { not: values } : values } : omitFilter(filter, dimension),
    );
  };
  const toggleValue = (value: string | null) =>
    setValues(
      selectedValues.includes(value) ? selectedValues.filter((other) => other !== value) : [...selectedValues, value],
      excluded,
    );

  const searchText = search.trim();
  const all = [...new Set([...(KNOWN_VALUES[dimension] ?? []), ...useSeenValues(dimension), ...selectedValues, null])];
  const matches = all.filter((value) => formatLabel(value).toLowerCase().includes(searchText.toLowerCase()));
  const visibleValues = matches.filter((value, index) => index < MAX_VISIBLE_VALUES || selectedValues.includes(value));
  return (
    <div className="grid w-72 gap-1 p-1.5">
      <div className="flex gap-1">
        <Select
          aria-label="Label"
          className="grow"
          value={dimension}
          onChange={(event) => setDimension(event.target.value as Dimension)}
        >
          {[...new Set([...dimensions, dimension])].map((option) => (
            <option key={option}>{option}</option>
          ))}
        </Select>
        <Select
          aria-label="Match"
          value={excluded ? "is not" : "is"}
          onChange={(event) => setValues(selectedValues, event.target.value !== "is")}
        >
          <option>is</option>
          <option>is not</option>
        </Select>
      </div>
      <Input
        type="search"
        aria-label="Value"
        placeholder="Find or type a value"
        value={search}
        onChange={(event) => setSearch(event.target.value)}
      />
      <div className="max-h-60 overflow-y-auto">
        {visibleValues.map((value) => (
          <MenuItem
            key={JSON.stringify(value)}
            selected={selectedValues.includes(value)}
            onClick={() => toggleValue(value)}
          >
            {formatLabel(value)}
          </MenuItem>
        ))}
        {searchText && !all.includes(searchText) && (
          <MenuItem onClick={() => toggleValue(searchText)}>Use “{searchText}”, not seen this week</MenuItem>
        )}
      </div>
    </div>
  );
}

/** A chip for each filtered label, which opens its values, and a button to filter another. */
export function FilterEditor({ filter, onChange }: FilterProps) {
  const filtered = Object.keys(filter) as Dimension[];
  const addButton = (
    <Button variant="ghost" size="sm">
      <ListFilter />
      Filter
    </Button>
  );
  return (
    <>
      {filtered.map((dimension) => {
        const { [dimension]: allowed = [], ...others } = filter;
        const text = describeFilter({ [dimension]: allowed });
        const trigger = (
          <button type="button" className="wrap-anywhere min-h-6 text-left hover:underline">
            {text}
          </button>
        );
        return (
          <Chip key={dimension} text={text} onRemove={() => onChange(others)}>
            <Popover label="Filter" trigger={trigger}>
              <FilterPicker filter={filter} onChange={onChange} first={dimension} />
            </Popover>
          </Chip>
        );
      })}
      <Popover label="Filter" trigger={addButton}>
        <FilterPicker filter={filter} onChange={onChange} first="tenant" />
      </Popover>
    </>
  );
}
