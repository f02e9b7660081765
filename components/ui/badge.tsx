import clsx from "clsx";
import { CircleCheck, Info, OctagonAlert, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

const TONES = {
  neutral: "bg-subtle text-muted",
  accent: "bg-accent-soft text-accent",
  ok: "bg-ok-soft text-ok",
  warn: "bg-warn-soft text-warn",
  danger: "bg-danger-soft text-danger",
};
export type Tone = keyof typeof TONES;

const ICONS = { neutral: Info, accent: Info, ok: CircleCheck, warn: TriangleAlert, danger: OctagonAlert };

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span
      className={clsx(
        "inline-flex h-5 shrink-0 items-center gap-1 whitespace-nowrap rounded px-1.5 font-medium text-xs [&_svg]:size-3",
        TONES[tone],
      )}
    >
      {children}
    </span>
  );
}

/** A sentence or two that the reader should not miss. */
export function Notice({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }) {
  const Icon = ICONS[tone];
  return (
    <div className={clsx("flex gap-2.5 rounded-lg px-3 py-2", TONES[tone])}>
      <Icon className="mt-0.5 size-4 shrink-0" />
      <div className="wrap-anywhere min-w-0 text-ink">{children}</div>
    </div>
  );
}
