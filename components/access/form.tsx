"use client";

import { type ReactNode, useState } from "react";
import { useAction } from "#components/data/use-api.ts";
import { Button } from "#components/ui/button.tsx";
import { FormError } from "#components/ui/field.tsx";
import { assignFormErrors, FieldErrorsContext } from "#components/ui/form-errors.ts";

interface FormProps {
  /** The submit button's text. */
  label: string;
  action: (values: FormData) => Promise<unknown>;
  children: ReactNode;
}

/** Passes its fields to `action` on submit, and shows the error if `action` rejects. */
export function Form({ label, action, children }: FormProps) {
  const { mutate, isPending, error } = useAction(action);
  const [form, setForm] = useState<HTMLFormElement | null>(null);
  const errors = form && error ? assignFormErrors(form, error.message) : undefined;
  return (
    <form
      ref={setForm}
      className="grid gap-4"
      onSubmit={(event) => {
        event.preventDefault();
        mutate(new FormData(event.currentTarget));
      }}
    >
      <FieldErrorsContext value={errors?.fieldErrors ?? new Map()}>{children}</FieldErrorsContext>
      <FormError error={errors?.formError} />
      <Button type="submit" variant="primary" disabled={isPending}>
        {label}
      </Button>
    </form>
  );
}
