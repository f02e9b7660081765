import { Flag } from "lucide-react";
import { Link } from "#components/ui/link.tsx";
import { PLOT_INSET } from "./inset.ts";
import type { ChartMark } from "./types.ts";

const FLAG_WIDTH_PX = 24;

interface FlagsProps {
  marks: ChartMark[];
  from: number;
  to: number;
  /** The chart's width in pixels. */
  width: number;
}

/** Draws each `info` mark as a dashed line with a flag. Marks closer than `FLAG_WIDTH_PX` share the latest one's flag. */
export function ChartFlags({ marks, from, to, width }: FlagsProps) {
  const getOffset = (time: number) => ((time - from) / (to - from)) * (width - PLOT_INSET.left - PLOT_INSET.right);
  const visibleMarks = marks
    .filter((mark) => mark.tone === "info" && mark.from >= from && mark.from < to)
    .sort((a, b) => b.from - a.from);
  const flags: ChartMark[] = [];
  for (const mark of visibleMarks) {
    const previous = flags.at(-1);
    if (!previous || getOffset(previous.from) - getOffset(mark.from) >= FLAG_WIDTH_PX) flags.push(mark);
  }
  return (
    <div className="pointer-events-none absolute" style={PLOT_INSET}>
      {flags.map(({ from: time, label, href }) => (
        <div
          key={time}
          data-mark="info"
          style={{ left: getOffset(time) }}
          className="absolute inset-y-0 border-accent/70 border-l border-dashed"
        >
          {href && (
            <Link
              href={href}
              title={label}
              aria-label={label}
              className="pointer-events-auto absolute -top-3 -left-3 grid size-6 place-items-center text-accent"
            >
              <Flag className="ml-2 size-3 fill-current" />
            </Link>
          )}
        </div>
      ))}
    </div>
  );
}
