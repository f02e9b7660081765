"use client";

import clsx from "clsx";
import { Plus, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button } from "#components/ui/button.tsx";
import { FormError } from "#components/ui/field.tsx";
import { MenuItem, Popover } from "#components/ui/popover.tsx";
import { MEASURABLES, type Measurable } from "#lib/alerts/pure.ts";
import type { DraftError } from "./draft.ts";

/** The schema's messages are about text such as `5m`, which the form never shows. */
const formatDraftError = ({ message }: DraftError) =>
  message
    .replace(/, such as .*/, "")
    .replace(/^(\w+) is a share of 1: .*/, "$1 cannot be above 100%")
    .replace(/^(\w+) is never negative.*/, "$1 cannot be below 0")
    .replace(/^[a-z_\d]+/, (word) => (Object.hasOwn(MEASURABLES, word) ? MEASURABLES[word as Measurable].label : word))
    .replace(/^expected/, "Enter");

interface LineProps {
  errors?: DraftError[];
  className?: string;
  children: ReactNode;
}

/** Text and controls that read as a sentence, followed by their validation errors. */
export function SentenceLine({ errors = [], className, children }: LineProps) {
  return (
    <div className={clsx("grid min-w-0 gap-1", className)}>
      <div className="flex min-h-8 min-w-0 flex-wrap items-center gap-1.5">{children}</div>
      <DraftErrors errors={errors} />
    </div>
  );
}

export const DraftErrors = ({ errors }: { errors: DraftError[] }) => (
  <FormError error={[...new Set(errors.map(formatDraftError))].join("; ")} />
);

export function RemoveButton({ what, onClick }: { what: string; onClick: () => void }) {
  return (
    <Button variant="ghost" size="sm" aria-label={`Remove ${what}`} title="Remove" onClick={onClick}>
      <X />
    </Button>
  );
}

export function Chip({ text, onRemove, children }: { text: string; onRemove: () => void; children?: ReactNode }) {
  return (
    <span className="inline-flex min-h-6.5 min-w-0 items-center rounded-md bg-accent-soft pl-2 font-medium text-xs">
      {children ?? <span className="wrap-anywhere">{text}</span>}
      <RemoveButton what={text} onClick={onRemove} />
    </span>
  );
}

interface AddMenuProps {
  label: string;
  trigger?: ReactNode;
  choices: { text: string; choose: () => void }[];
}

export function AddMenu({ label, trigger, choices }: AddMenuProps) {
  const [open, setOpen] = useState(false);
  if (choices.length === 0) return null;
  const button = (
    <Button variant="ghost" size="sm" aria-label={label} title={label}>
      {trigger ?? <Plus />}
    </Button>
  );
  return (
    <Popover
      label={label}
      trigger={button}
      open={open}
      onOpenChange={setOpen}
      className="max-h-96 min-w-44 overflow-y-auto p-1"
    >
      {choices.map(({ text, choose }) => (
        <MenuItem
          key={text}
          onClick={() => {
            setOpen(false);
            choose();
          }}
        >
          {text}
        </MenuItem>
      ))}
    </Popover>
  );
}

interface ChipsProps<Value> {
  /** The name of the button that adds one. */
  label: string;
  values: readonly Value[];
  options: readonly Value[];
  /** The text shown when `values` is empty. */
  none: string;
  onChange: (values: Value[]) => void;
}

/** An inline multi-select. */
export function ChipSelect<Value extends string>({ label, values, options, none, onChange }: ChipsProps<Value>) {
  const unused = options.filter((option) => !values.includes(option));
  return (
    <>
      {values.length === 0 && <span className="wrap-anywhere font-medium">{none}</span>}
      {values.map((value) => (
        <Chip key={value} text={value} onRemove={() => onChange(values.filter((other) => other !== value))} />
      ))}
      <AddMenu label={label} choices={unused.map((text) => ({ text, choose: () => onChange([...values, text]) }))} />
    </>
  );
}
