import clsx from "clsx";

const FILLS = { neutral: "bg-series-0", warn: "bg-warn-mark", danger: "bg-danger" };
export type MeterTone = keyof typeof FILLS;

/** A bar filled to `share` (0 to 1). Hidden from screen readers, so render the value as text beside it. */
export function Meter({
  share,
  tone = "neutral",
  className = "w-16",
}: {
  share: number;
  tone?: MeterTone;
  className?: string;
}) {
  return (
    <span
      aria-hidden
      className={clsx(
        "block h-1.5 shrink-0 overflow-hidden rounded-full",
        tone === "danger" ? "bg-danger/25" : "bg-line",
        className,
      )}
    >
      <span
        className={clsx("block h-full", FILLS[tone])}
        style={{ width: `${Math.min(1, Math.max(0, share)) * 100}%` }}
      />
    </span>
  );
}
