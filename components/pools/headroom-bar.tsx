import clsx from "clsx";
import { Meter } from "#components/ui/meter.tsx";
import { formatHeadroom, UNKNOWN } from "#lib/util/pure.ts";
import { getHeadroomTone } from "./status.ts";

/** A bar that empties as the limit is used, and the figure. A blocked pool has nothing left. */
export function HeadroomBar({
  headroom,
  blocked,
  className = "w-20",
}: {
  headroom: number | null;
  blocked?: string | null;
  className?: string;
}) {
  const share = blocked ? 0 : headroom;
  const tone = getHeadroomTone(share);
  return (
    <span className="flex items-center gap-2.5 whitespace-nowrap">
      <Meter share={share ?? 0} tone={tone} className={className} />
      <span className={clsx("min-w-19 font-medium tabular-nums", tone === "danger" && "text-danger")}>
        {share === null ? UNKNOWN : formatHeadroom(share)}
      </span>
    </span>
  );
}
