"use client";

import { type ReactNode, useState } from "react";
import { useAction } from "#components/data/use-api.ts";
import { Button, type ButtonStyleProps } from "./button.tsx";
import { Dialog } from "./dialog.tsx";
import { FormError } from "./field.tsx";

interface ConfirmProps extends ButtonStyleProps {
  /** The verb, shown on both buttons. */
  label: string;
  title: string;
  action: () => Promise<unknown>;
  /** What will happen. */
  children?: ReactNode;
}

/** Asks for confirmation before running an irreversible `action`, and shows its error in the dialog. */
export function ConfirmButton({ label, title, action, children, variant = "ghost", size = "sm" }: ConfirmProps) {
  const [open, setOpen] = useState(false);
  const { mutate, isPending, error } = useAction(action);
  const trigger = (
    <Button variant={variant} size={size}>
      {label}
    </Button>
  );
  return (
    <Dialog title={title} description={children} trigger={trigger} open={open} onOpenChange={setOpen}>
      <FormError error={error} />
      <div className="flex justify-end gap-2">
        <Button onClick={() => setOpen(false)}>Cancel</Button>
        <Button
          variant="danger"
          disabled={isPending}
          onClick={() => mutate(undefined, { onSuccess: () => setOpen(false) })}
        >
          {label}
        </Button>
      </div>
    </Dialog>
  );
}
