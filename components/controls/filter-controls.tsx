"use client";

import { Ban, ListFilter, X } from "lucide-react";
import { useState } from "react";
import { useDimensions } from "#components/data/use-dimensions.ts";
import { Button } from "#components/ui/button.tsx";
import { MenuItem, Popover } from "#components/ui/popover.tsx";
import { formatDimension, omitFilter, pickFilter } from "#components/view/dimensions.ts";
import type { PageRange } from "#components/view/range.ts";
import { useFilter } from "#components/view/use-filter.ts";
import type { Dimension, Filter } from "#lib/model/index.ts";
import { formatLabel } from "#lib/util/pure.ts";
import { ValueList } from "./value-list.tsx";

interface FilterMenuProps {
  range: PageRange;
  dimensions: Dimension[];
  /** The page's current filter; only values with traffic under it are offered. */
  activeFilter: Filter;
}

export function FilterMenu({ range, dimensions, activeFilter }: FilterMenuProps) {
  const { include, exclude } = useFilter();
  const [open, setOpen] = useState(false);
  const options = useDimensions(dimensions, open);
  const [dimension, setDimension] = useState(dimensions[0] ?? "tenant");
  const createSelectHandler = (applyFilter: typeof include, value: string | null) => () => {
    applyFilter(dimension, value);
    setOpen(false);
  };
  const trigger = (
    <Button>
      <ListFilter />
      Filter
    </Button>
  );
  return (
    <Popover label="Filter" trigger={trigger} open={open} onOpenChange={setOpen} align="end" className="flex divide-x">
      <div className="max-h-96 max-w-44 shrink-0 overflow-y-auto p-1">
        {options.map((option) => (
          <MenuItem key={option} selected={option === dimension} onClick={() => setDimension(option)}>
            {formatDimension(option)}
          </MenuItem>
        ))}
      </div>
      <ValueList key={dimension} range={range} dimension={dimension} filter={omitFilter(activeFilter, dimension)}>
        {(value) => (
          <>
            <MenuItem onClick={createSelectHandler(include, value)}>{formatLabel(value)}</MenuItem>
            <Button
              variant="ghost"
              size="sm"
              title="Exclude"
              aria-label={`Exclude ${formatLabel(value)}`}
              onClick={createSelectHandler(exclude, value)}
            >
              <Ban />
            </Button>
          </>
        )}
      </ValueList>
    </Popover>
  );
}

export function FilterChips({ dimensions }: { dimensions: Dimension[] }) {
  const { filter, remove, clear } = useFilter();
  const chips = (Object.keys(pickFilter(filter, dimensions)) as Dimension[]).flatMap((dimension) => {
    const allowed = filter[dimension] ?? [];
    const [verb, values] = Array.isArray(allowed) ? ["is", allowed] : ["is not", allowed.not];
    return values.map((value) => ({ dimension, value, prefix: `${formatDimension(dimension)} ${verb}` }));
  });
  if (!chips.length) return null;
  return (
    <ul aria-label="Filters" className="-mt-1 flex flex-wrap gap-1.5">
      {chips.map(({ dimension, value, prefix }) => (
        <li
          key={`${dimension} ${value}`}
          className="flex h-6.5 min-w-0 items-center rounded-md bg-accent-soft pl-2 text-xs"
        >
          <span className="truncate">
            <span className="text-muted">{prefix}</span> <span className="font-medium">{formatLabel(value)}</span>
          </span>
          <Button
            variant="ghost"
            size="sm"
            aria-label={`Remove filter: ${prefix} ${formatLabel(value)}`}
            onClick={() => remove(dimension, value)}
          >
            <X />
          </Button>
        </li>
      ))}
      {chips.length > 1 && (
        <li>
          <Button variant="ghost" size="sm" onClick={clear}>
            Clear all
          </Button>
        </li>
      )}
    </ul>
  );
}
