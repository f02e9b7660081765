"use client";

import { Notice } from "#components/ui/badge.tsx";
import { Stat, Stats } from "#components/ui/card.tsx";
import { Term } from "#components/ui/hint.tsx";
import { Link } from "#components/ui/link.tsx";
import { RelativeTime } from "#components/ui/time.tsx";
import { LIMIT_KINDS } from "#lib/model/index.ts";
import type { LimitGauge, LivePool } from "#lib/query/index.ts";
import { LIMIT_NAMES } from "#lib/query/pure.ts";
import { formatNumber, formatPercent, UNKNOWN } from "#lib/util/pure.ts";
import { HeadroomBar } from "./headroom-bar.tsx";
import { buildLimitsLink } from "./status.ts";
import { DEMAND_MEANING, usePoolDemand } from "./use-demand.ts";

function describeGauge({ computed, reported }: LimitGauge): string {
  const headroomSources = [
    computed !== null && `${formatPercent(computed)} computed from the calls that were logged`,
    reported !== null && `${formatPercent(reported)} reported in response headers`,
  ];
  return `Headroom over the latest complete 60 seconds is the lowest reading: ${headroomSources.filter(Boolean).join("; ")}.`;
}

/** Each known limit of a pool: how much is left now, and where the limit came from. */
export function HeadroomGauges({ live }: { live: LivePool }) {
  const { gauges } = live;
  const demand = usePoolDemand()(live);
  if (!gauges) return null;
  const knownKinds = LIMIT_KINDS.filter((kind) => gauges[kind].limit);
  if (live.silent)
    return (
      <Notice tone="warn">This pool's steady traffic has stopped, so its present load and headroom are unknown.</Notice>
    );
  if (!knownKinds.length) {
    return (
      <Notice>
        No limit is known for this pool, so neither is its headroom. Send response headers with each record, or{" "}
        <Link href={buildLimitsLink(live.pool)} className="link">
          set its limits
        </Link>
        .
      </Notice>
    );
  }
  return (
    <Stats>
      {knownKinds.map((kind) => {
        const gauge = gauges[kind];
        const { limit, headroom, charged } = gauge;
        if (!limit || headroom === null) return null;
        return (
          <Stat
            key={kind}
            label={<Term meaning={describeGauge(gauge)}>{LIMIT_NAMES[kind]} headroom now</Term>}
            value={<HeadroomBar headroom={headroom} className="w-24 max-sm:hidden" />}
            note={
              <>
                {charged != null && `${formatNumber(charged)} of `}
                {formatNumber(limit.value)} · limit {limit.source} {limit.as_of && <RelativeTime value={limit.as_of} />}
              </>
            }
          />
        );
      })}
      {demand && (
        <Stat
          label={<Term meaning={DEMAND_MEANING}>Demand without retries</Term>}
          value={demand.share === null ? UNKNOWN : `${formatPercent(demand.share)} of the limit`}
          note={`Retries add ${formatPercent(demand.retryRatio)} more attempts`}
        />
      )}
    </Stats>
  );
}
