"use client";

import type { Filter } from "#lib/model/index.ts";
import { FilterEditor } from "./editor/filter-editor.tsx";

interface FilterListEditorProps {
  /** None is empty. */
  filters: Filter[];
  onChange: (filters: Filter[]) => void;
}

/** Edits a channel's alternative filters. The last row is empty, for adding another. */
export function FilterListEditor({ filters, onChange }: FilterListEditorProps) {
  const rows = [...filters, {}];
  const replaceFilter = (index: number, filter: Filter) =>
    onChange(rows.with(index, filter).filter((row) => Object.keys(row).length > 0));
  return (
    <fieldset className="grid min-w-0 gap-1">
      <legend className="font-medium text-xs">Only alerts where (optional)</legend>
      {rows.map((filter, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a row is identified only by its index
        <div key={index} className="flex flex-wrap items-center gap-1.5">
          {index > 0 && <span className="text-muted">or</span>}
          <FilterEditor filter={filter} onChange={(next) => replaceFilter(index, next)} />
        </div>
      ))}
      <p className="text-muted text-xs">
        For a team's own pools or tenants. Matching alerts come here instead of to the default channels.
      </p>
    </fieldset>
  );
}
