"use client";

import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "#components/ui/button.tsx";
import { Select } from "#components/ui/field.tsx";
import { isSignal, listConditions, MAX_EXPRESSION_DEPTH, type Measurable } from "#lib/alerts/pure.ts";
import { ConditionEditor } from "./condition-editor.tsx";
import {
  buildWhen,
  createDefaultCondition,
  createDraftNode,
  type DraftBranch,
  type DraftError,
  type DraftNode,
  getChildPath,
} from "./draft.ts";
import { RemoveButton, SentenceLine } from "./sentence.tsx";

const MAIN_SIGNALS: Measurable[] = [
  "throttle_rate",
  "final_failure_rate",
  "oldest_queue_age_ms",
  "retry_amplification",
];

/** Suggests a main metric that `branch` lacks. State signals cannot be mixed with metrics. */
function suggestCondition(branch: DraftBranch) {
  const used = listConditions(buildWhen(branch)).map(({ metric }) => metric);
  return createDefaultCondition(
    used.find(isSignal) ?? MAIN_SIGNALS.find((metric) => !used.includes(metric)) ?? "error_rate",
  );
}

interface BranchProps {
  branch: DraftBranch;
  path: string;
  depth: number;
  window: string;
  errors: DraftError[];
  /** The words around the choice of all, any or at least. */
  before?: ReactNode;
  after?: ReactNode;
  onChange: (branch: DraftBranch) => void;
  onRemove?: () => void;
}

export function BranchEditor({ branch, path, depth, window, errors, before, after, onChange, onRemove }: BranchProps) {
  const { mode, needed, parts } = branch;
  const setParts = (next: DraftNode[]) => onChange({ ...branch, parts: next, needed: Math.min(needed, next.length) });
  const selectMode = (choice: string) =>
    onChange(
      choice === "all" || choice === "any"
        ? { ...branch, mode: choice }
        : { ...branch, mode: "at_least", needed: Number(choice) },
    );
  const counts = parts
    .map((_, index) => index + 1)
    .filter((count) => count > 1 || (mode === "at_least" && needed === 1));

  return (
    <fieldset aria-label={depth === 0 ? "Conditions" : "Group of conditions"} className="grid min-w-0 gap-2">
      <div className="flex items-start gap-1">
        <SentenceLine className="grow" errors={depth === 0 ? errors.filter((error) => error.path === "window") : []}>
          {before}
          <Select
            aria-label="How many must hold"
            className="field-sizing-content font-medium"
            value={mode === "at_least" ? needed : mode}
            onChange={(event) => selectMode(event.target.value)}
          >
            <option>all</option>
            <option>any</option>
            {counts.map((count) => (
              <option key={count} value={count}>
                at least {count}
              </option>
            ))}
          </Select>
          {after ?? "of these"}
        </SentenceLine>
        {onRemove && (
          <div className="flex h-8 items-center">
            <RemoveButton what="this group" onClick={onRemove} />
          </div>
        )}
      </div>
      <div className="ml-1 grid min-w-0 gap-2 border-line-strong border-l-2 pl-2.5 max-sm:gap-4 sm:ml-2 sm:pl-3">
        {parts.map((part, index) => {
          const partPath = getChildPath(branch, path, index);
          const replacePart = (next: DraftNode) => setParts(parts.with(index, next));
          const removePart = parts.length > 1 ? () => setParts(parts.toSpliced(index, 1)) : undefined;
          return "parts" in part ? (
            <BranchEditor
              key={part.key}
              branch={part}
              path={partPath}
              depth={depth + 1}
              window={window}
              errors={errors}
              onChange={replacePart}
              onRemove={removePart}
            />
          ) : (
            <ConditionEditor
              key={part.key}
              condition={part.condition}
              window={window}
              errors={errors.filter((error) => error.path.startsWith(`${partPath}.`))}
              onChange={(condition) => replacePart({ ...part, condition })}
              onRemove={removePart}
            />
          );
        })}
        <div className="-ml-1.5 flex gap-1">
          <Button
            variant="ghost"
            size="sm"
            aria-label="Add a condition"
            onClick={() => setParts([...parts, createDraftNode(suggestCondition(branch))])}
          >
            <Plus />
            Condition
          </Button>
          {depth + 1 < MAX_EXPRESSION_DEPTH && (
            <Button
              variant="ghost"
              size="sm"
              aria-label="Add a group"
              onClick={() =>
                setParts([
                  ...parts,
                  createDraftNode(
                    mode === "any" ? { all: [suggestCondition(branch)] } : { any: [suggestCondition(branch)] },
                  ),
                ])
              }
            >
              <Plus />
              Group
            </Button>
          )}
        </div>
      </div>
    </fieldset>
  );
}
