"use client";

import clsx from "clsx";
import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import type { ReactNode } from "react";
import { Button } from "./button.tsx";

const PLACEMENTS = {
  center: "top-[10dvh] left-1/2 max-h-[80dvh] w-[calc(100%-2rem)] max-w-lg -translate-x-1/2 rounded-xl border",
  side: "inset-y-0 right-0 w-full max-w-3xl border-l",
};

interface DialogProps {
  title: ReactNode;
  description?: ReactNode;
  /** A button that opens it; or control it with `open` and `onOpenChange`. */
  trigger?: ReactNode;
  open?: boolean;
  onOpenChange?: (open: boolean) => void;
  placement?: keyof typeof PLACEMENTS;
  children: ReactNode;
}

export function Dialog({ title, description, trigger, placement = "center", children, ...state }: DialogProps) {
  return (
    <Radix.Root {...state}>
      {trigger && <Radix.Trigger asChild>{trigger}</Radix.Trigger>}
      <Radix.Portal>
        <Radix.Overlay className="fixed inset-0 z-40 bg-scrim" />
        <Radix.Content
          {...(description ? {} : { "aria-describedby": undefined })}
          className={clsx("fixed z-40 overflow-y-auto bg-surface p-5 shadow-pop outline-none", PLACEMENTS[placement])}
        >
          <Radix.Title className="wrap-anywhere pr-8 font-semibold text-base">{title}</Radix.Title>
          {description && <Radix.Description className="mt-0.5 text-muted">{description}</Radix.Description>}
          <div className="mt-4">{children}</div>
          <Radix.Close asChild>
            <Button variant="ghost" size="sm" aria-label="Close" className="absolute top-4 right-4">
              <X />
            </Button>
          </Radix.Close>
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}
