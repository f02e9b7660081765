"use client";

import clsx from "clsx";
import { type ComponentProps, isValidElement, type ReactNode, useContext, useState } from "react";
import { FieldErrorsContext } from "./form-errors.ts";

const CONTROL =
  "min-w-0 rounded-md border border-line-strong bg-surface text-ink text-sm font-normal placeholder:text-muted focus-visible:-outline-offset-1 disabled:opacity-50 aria-invalid:border-danger";

export function Input({ className, ...props }: ComponentProps<"input">) {
  return <input className={clsx(CONTROL, "h-8 px-2.5", className)} {...props} />;
}

export function Textarea({ className, ...props }: ComponentProps<"textarea">) {
  return <textarea className={clsx(CONTROL, "px-2.5 py-1.5", className)} {...props} />;
}

export function Select({ className, ...props }: ComponentProps<"select">) {
  return <select className={clsx(CONTROL, "h-8 max-w-full px-1.5", className)} {...props} />;
}

export function Checkbox({ label, className, ...props }: { label: ReactNode } & ComponentProps<"input">) {
  return (
    <label className={clsx("inline-flex min-h-6 items-center gap-2", className)}>
      <input type="checkbox" className="size-3.5 shrink-0 accent-accent" {...props} />
      {label}
    </label>
  );
}

interface FieldProps {
  label: ReactNode;
  hint?: ReactNode;
  error?: Error | string | null;
  className?: string;
  /** One control. */
  children: ReactNode;
}

export function Field({ label, hint, error, className, children }: FieldProps) {
  const controlName = isValidElement<{ name?: string }>(children) ? children.props.name : undefined;
  const apiError = useContext(FieldErrorsContext).get(controlName ?? "");
  return (
    <div className={clsx("grid min-w-0 content-start gap-1", className)}>
      {/* biome-ignore lint/a11y/noLabelWithoutControl: the control is the child */}
      <label data-field className="grid gap-1">
        <span className="font-medium text-xs">{label}</span>
        {children}
      </label>
      {hint && <p className="text-muted text-xs">{hint}</p>}
      <FormError error={error ?? apiError} />
    </div>
  );
}

/** Submits the `version` that the form was opened with, which a background refresh must not replace. */
export function VersionField({ version }: { version: string | undefined }) {
  const [initialVersion] = useState(version);
  return initialVersion ? <input type="hidden" name="version" value={initialVersion} /> : null;
}

export function FormError({ error }: { error?: Error | string | null }) {
  if (!error) return null;
  return (
    <p role="alert" className="wrap-anywhere text-danger text-xs">
      {typeof error === "string" ? error : error.message}
    </p>
  );
}
