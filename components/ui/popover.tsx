"use client";

import clsx from "clsx";
import { Check } from "lucide-react";
import { Popover as Radix } from "radix-ui";
import type { ComponentProps, ReactNode } from "react";

interface PopoverProps {
  label: string;
  trigger: ReactNode;
  open?: boolean;
  onOpenChange?: (open: boolean) => void;
  align?: "start" | "end";
  className?: string;
  children: ReactNode;
}

export function Popover({ label, trigger, align = "start", className, children, ...state }: PopoverProps) {
  return (
    <Radix.Root {...state}>
      <Radix.Trigger asChild>{trigger}</Radix.Trigger>
      <Radix.Portal>
        <Radix.Content
          aria-label={label}
          align={align}
          sideOffset={4}
          collisionPadding={8}
          className={clsx("popover max-w-[calc(100vw-1rem)] outline-none", className)}
        >
          {children}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}

export function MenuItem({ selected, children, ...props }: { selected?: boolean } & ComponentProps<"button">) {
  return (
    <button
      type="button"
      aria-pressed={selected}
      className="flex h-7 w-full min-w-0 items-center justify-between gap-3 rounded px-2 text-left -outline-offset-2 hover:bg-subtle"
      {...props}
    >
      <span className="truncate">{children}</span>
      {selected !== undefined && <Check className={clsx("size-3.5 shrink-0 text-accent", !selected && "invisible")} />}
    </button>
  );
}
