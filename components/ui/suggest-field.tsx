"use client";

import { type ComponentProps, useId } from "react";
import { Field, Input } from "./field.tsx";

export type FieldProps = { label: string; hint?: string } & ComponentProps<"input">;

const MAX_SUGGESTIONS = 500;

/** A text field that suggests values and takes any other. */
export function SuggestField({ label, hint, options, ...input }: FieldProps & { options: readonly string[] }) {
  const datalistId = useId();
  return (
    <Field label={label} hint={hint}>
      <Input
        list={datalistId}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        className="read-only:bg-subtle"
        {...input}
      />
      <datalist id={datalistId}>
        {options.slice(0, MAX_SUGGESTIONS).map((option) => (
          <option key={option} value={option} />
        ))}
      </datalist>
    </Field>
  );
}
