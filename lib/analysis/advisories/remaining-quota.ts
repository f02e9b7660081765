import type { LimitKind } from "#lib/model/index.ts";
import type { PoolMinute } from "#lib/query/index.ts";
import { SECOND } from "#lib/util/index.ts";

export interface RemainingQuota {
  minute: PoolMinute;
  ts: number;
  value: number;
}

/** Returns the lowest header-reported remaining quota of each minute that has one. */
export function getMinRemainingByMinute(minutes: readonly PoolMinute[], kind: LimitKind): RemainingQuota[] {
  return minutes.flatMap((minute) =>
    minute.limitSamples
      .flatMap((sample) => (sample.kind === kind ? sample.remaining : []))
      .sort((a, b) => a.value - b.value)
      .slice(0, 1)
      .map(({ value, second }) => ({ minute, ts: minute.start + second * SECOND, value })),
  );
}
