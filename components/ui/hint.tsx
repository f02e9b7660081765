"use client";

import { Tooltip } from "radix-ui";
import { type ReactElement, type ReactNode, useState } from "react";

/** Shows `text` while its child, which must take focus, is hovered or focused. */
export function Hint({ text, children }: { text: ReactNode; children: ReactElement }) {
  const [open, setOpen] = useState(false);
  return (
    <Tooltip.Root open={open} onOpenChange={setOpen}>
      {/* Touch screens have no hover, so a tap opens the tooltip. */}
      <Tooltip.Trigger asChild onTouchEnd={() => setTimeout(setOpen, 50, true)}>
        {children}
      </Tooltip.Trigger>
      <Tooltip.Portal>
        <Tooltip.Content sideOffset={6} collisionPadding={8} className="popover max-w-72 px-2.5 py-1.5 text-xs">
          {text}
        </Tooltip.Content>
      </Tooltip.Portal>
    </Tooltip.Root>
  );
}

/** A word with its definition. */
export function Term({ meaning, children }: { meaning: ReactNode; children: ReactNode }) {
  return (
    <Hint text={meaning}>
      <button
        type="button"
        className="cursor-help text-left decoration-line-strong decoration-dotted underline-offset-4 hover:underline"
      >
        {children}
      </button>
    </Hint>
  );
}
