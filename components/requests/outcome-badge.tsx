import { Badge } from "#components/ui/badge.tsx";
import type { LoggedAttempt } from "#lib/storage/index.ts";

/** How one attempt ended, with its status. */
export function OutcomeBadge({ record }: { record: LoggedAttempt }) {
  const { outcome, status, throttle_class, throttled_by, partial, cache_hit } = record;
  const [tone, label] = {
    succeeded: ["neutral", cache_hit ? "cached" : "OK"] as const,
    throttled: ["warn", `${throttle_class}${throttled_by === "gateway" ? " at gateway" : ""}`] as const,
    failed: ["danger", partial ? "broke off" : "failed"] as const,
  }[outcome];
  return (
    <Badge tone={tone}>
      {status} {label}
    </Badge>
  );
}
