"use client";

import { SlidersHorizontal } from "lucide-react";
import type { ReactNode } from "react";
import { Select } from "#components/ui/field.tsx";
import {
  type Condition,
  isSignal,
  MEASURABLE_NAMES,
  MEASURABLES,
  type Measurable,
  OPERATOR_LABELS,
  OPERATORS,
  type Operator,
} from "#lib/alerts/pure.ts";
import type { Unit } from "#lib/util/pure.ts";
import { CountInput, DurationInput, QuantityInput, TIME_SCALES, type UnitScale } from "../quantity-input.tsx";
import { createDefaultCondition, type DraftError, replaceMetric } from "./draft.ts";
import { FilterEditor } from "./filter-editor.tsx";
import { AddMenu, RemoveButton, SentenceLine } from "./sentence.tsx";

const SCALES: Record<Unit, UnitScale[]> = {
  count: [],
  ratio: [["%", 0.01]],
  factor: [["×", 1]],
  tokens: [["tokens", 1]],
  per_minute: [["a minute", 1]],
  tokens_per_minute: [["a minute", 1]],
  ms: TIME_SCALES,
  usd: [["USD", 1]],
};

const SUBJECT_TITLES: Record<string, string> = {
  attempt: "Attempts",
  request: "Requests",
  task: "Tasks",
  pool: "Headroom",
  queue: "Queues",
};
const METRIC_GROUPS = [
  ...Map.groupBy(
    MEASURABLE_NAMES,
    (name) => SUBJECT_TITLES[MEASURABLES[name].subject] ?? "Present state, in a rule of its own",
  ),
];

type Modifier = Exclude<keyof Condition, "metric" | "op" | "value">;

/** The modifiers that a condition could still take, each with its first value. */
function listAvailableModifiers(condition: Condition, window: string): [string, Partial<Condition>][] {
  if (isSignal(condition.metric)) return [];
  const plain = (["minutes", "forecast", "compare_to"] as const).every((name) => !(name in condition));
  const offers: [boolean, string, Partial<Condition>][] = [
    [!("window" in condition), "Give it its own window", { window }],
    [!("filter" in condition), "Give it its own filter", { filter: {} }],
    [plain, "Count bad minutes", { minutes: 2 }],
    [plain, "Look ahead on its trend", { forecast: "15m" }],
    [plain, "Compare with an earlier time", { compare_to: "1d", value: 2 }],
    [
      !("grace" in condition) && MEASURABLES[condition.metric].subject === "request",
      "Allow time for retries",
      { grace: "4m" },
    ],
  ];
  return offers.filter(([offered]) => offered).map(([, text, change]) => [text, change]);
}

interface ConditionProps {
  condition: Condition;
  /** The rule's window. */
  window: string;
  errors: DraftError[];
  onChange: (condition: Condition) => void;
  onRemove?: () => void;
}

export function ConditionEditor({ condition, window, errors, onChange, onRemove }: ConditionProps) {
  const { metric, op, value, minutes, filter } = condition;
  const { label, meaning, unit: ownUnit } = MEASURABLES[metric];
  const unit = "compare_to" in condition ? "factor" : ownUnit;
  const updateCondition = (fields: Partial<Condition>) => onChange({ ...condition, ...fields });
  const removeModifier = (name: Modifier) => {
    const { [name]: _, ...rest } = condition;
    onChange(name === "compare_to" ? { ...rest, ...createDefaultCondition(metric) } : (rest as Condition));
  };
  const renderClause = (name: Modifier, description: string, content: ReactNode) => (
    <span className="inline-flex min-w-0 flex-wrap items-center gap-1.5">
      {content}
      <span className="-ml-1.5 flex">
        <RemoveButton what={`the ${description}`} onClick={() => removeModifier(name)} />
      </span>
    </span>
  );
  const renderDurationClause = (
    name: "window" | "forecast" | "compare_to" | "grace",
    description: string,
    before: string,
    after?: string,
  ) =>
    condition[name] !== undefined &&
    renderClause(
      name,
      description,
      <>
        {before}
        <DurationInput
          wholeMinutes
          label={description}
          value={condition[name]}
          onChange={(text) => updateCondition({ [name]: text })}
        />
        {after}
      </>,
    );

  return (
    <fieldset aria-label={`Condition on ${label}`} className="flex min-w-0 items-start gap-1">
      <SentenceLine errors={errors} className="grow">
        <Select
          aria-label="Metric"
          title={meaning}
          className="field-sizing-content font-medium"
          value={metric}
          onChange={(event) => onChange(replaceMetric(condition, event.target.value as Measurable))}
        >
          {METRIC_GROUPS.map(([title, names]) => (
            <optgroup key={title} label={title}>
              {names.map((name) => (
                <option key={name} value={name}>
                  {MEASURABLES[name].label}
                </option>
              ))}
            </optgroup>
          ))}
        </Select>
        is
        <Select
          aria-label="Comparison"
          className="field-sizing-content"
          value={op}
          onChange={(event) => updateCondition({ op: event.target.value as Operator })}
        >
          {OPERATORS.map((operator) => (
            <option key={operator} value={operator}>
              {OPERATOR_LABELS[operator]}
            </option>
          ))}
        </Select>
        <QuantityInput
          key={metric + unit}
          label="Threshold"
          value={value}
          scales={SCALES[unit]}
          onChange={(next) => updateCondition({ value: next })}
        />
        {renderDurationClause("compare_to", "earlier time", "that of", "ago")}
        {renderDurationClause("forecast", "forecast", "on its trend in")}
        {minutes !== undefined &&
          renderClause(
            "minutes",
            "count of minutes",
            <>
              in{" "}
              <CountInput
                label="count of minutes"
                value={minutes}
                onChange={(next) => updateCondition({ minutes: next })}
              />{" "}
              of the minutes
            </>,
          )}
        {renderDurationClause("window", "own window", "over")}
        {renderDurationClause("grace", "time for retries", "allowing", "for retries")}
        {filter && (
          <>
            where
            <FilterEditor
              filter={filter}
              onChange={(next) =>
                Object.keys(next).length > 0 ? updateCondition({ filter: next }) : removeModifier("filter")
              }
            />
          </>
        )}
      </SentenceLine>
      <div className="flex h-8 items-center">
        <AddMenu
          label="Refine this condition"
          trigger={<SlidersHorizontal />}
          choices={listAvailableModifiers(condition, window).map(([text, fields]) => ({
            text,
            choose: () => updateCondition(fields),
          }))}
        />
        {onRemove && <RemoveButton what="this condition" onClick={onRemove} />}
      </div>
    </fieldset>
  );
}
