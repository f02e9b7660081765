import type { ComponentProps } from "react";
import { Field, Input } from "./field.tsx";

interface NumberFieldProps extends Omit<ComponentProps<"input">, "value"> {
  label: string;
  hint?: string;
  /** The initial value. */
  value?: number | null;
  /** The value that applies while the field is empty, shown as its placeholder. */
  fallback?: number | null;
}

export function NumberField({ label, hint, value, fallback, ...input }: NumberFieldProps) {
  const placeholder = fallback?.toLocaleString("en-US", { maximumFractionDigits: fallback < 10 ? 2 : 0 });
  return (
    <Field label={label} hint={hint}>
      <Input type="number" min={0} step="any" defaultValue={value ?? undefined} placeholder={placeholder} {...input} />
    </Field>
  );
}

/** The numbers that were filled in, by name. */
export function readNumberFields(form: HTMLFormElement): Record<string, number> {
  const filled = [...form.querySelectorAll<HTMLInputElement>("input[type=number]")].filter(({ value }) => value !== "");
  return Object.fromEntries(filled.map(({ name, valueAsNumber }) => [name, valueAsNumber]));
}
