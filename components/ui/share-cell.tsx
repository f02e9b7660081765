import { formatPercent } from "#lib/util/pure.ts";
import { Meter } from "./meter.tsx";

/** `part` ÷ `whole` as a percentage and a bar. */
export function ShareCell({ part, whole }: { part?: number | null; whole?: number | null }) {
  const share = whole && part != null ? part / whole : null;
  return (
    <span className="flex items-center justify-end gap-2">
      {share === null ? <span className="text-muted">–</span> : formatPercent(share)}
      <Meter share={share ?? 0} className="w-14 max-md:hidden" />
    </span>
  );
}
