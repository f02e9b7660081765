"use client";

import clsx from "clsx";
import { ChevronRight, ZoomIn } from "lucide-react";
import { parseAsString, useQueryState } from "nuqs";
import { useState } from "react";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { useEpisodes } from "#components/dashboard/use-incidents.ts";
import { Badge } from "#components/ui/badge.tsx";
import { ButtonLink } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Link } from "#components/ui/link.tsx";
import { ErrorState } from "#components/ui/states.tsx";
import { MoreRows } from "#components/ui/table.tsx";
import type { Episode } from "#lib/analysis/index.ts";
import { buildPoolLink, isThrottlingCause, type PageView } from "#lib/model/index.ts";
import { formatCount, formatPercent, formatTimeRange, MINUTE } from "#lib/util/pure.ts";
import { EpisodeDiagnosis } from "./diagnosis.tsx";

const NONE = "none";
const PAGE_SIZE = 4;

const getEpisodeId = ({ pool, from }: Episode) => `${from} ${pool}`;

/** The episode's time range, padded to show the traffic before and after it. */
export const getEpisodeView = ({ from, to }: Episode): PageView => ({
  from: Date.parse(from) - 15 * MINUTE,
  to: Date.parse(to) + 10 * MINUTE,
});

const compareBySeverity = (a: Episode, b: Episode) =>
  Number(b.ongoing) - Number(a.ongoing) || b.impacted_requests - a.impacted_requests || b.throttled - a.throttled;

/** The range's episodes, most severe first; nothing if there are none. `expanded` opens the first by default. */
export function EpisodesCard({ expanded = false }: { expanded?: boolean }) {
  const { range } = useDashboard();
  const { query, episodes } = useEpisodes();
  const [selectedId, setSelectedId] = useQueryState("episode", parseAsString.withOptions({ history: "push" }));
  const [limit, setLimit] = useState(PAGE_SIZE);
  const sorted = episodes.toSorted(compareBySeverity);
  const openId = selectedId ?? (expanded && sorted[0] ? getEpisodeId(sorted[0]) : NONE);
  const visibleEpisodes = sorted.filter((episode, index) => index < limit || getEpisodeId(episode) === openId);
  const failure = query.data ? null : query.error;
  if (!sorted.length && !failure) return null;

  const truncated = query.data && query.data.total > query.data.episodes.length;
  return (
    <Card title="Episodes" flush description={truncated && `The worst of ${formatCount(query.data.total, "episode")}.`}>
      {failure && <ErrorState error={failure} retry={query.refetch} />}
      <ul>
        {visibleEpisodes.map((episode) => {
          const open = getEpisodeId(episode) === openId;
          return (
            <li key={getEpisodeId(episode)} className="border-t px-4 py-2">
              <div className="flex flex-wrap items-center gap-x-3">
                <button
                  type="button"
                  aria-expanded={open}
                  onClick={() => setSelectedId(open ? NONE : getEpisodeId(episode))}
                  className="-ml-1 flex h-7 items-center gap-1 font-semibold hover:text-accent"
                >
                  <ChevronRight className={clsx("size-4 text-muted transition-transform", open && "rotate-90")} />
                  {episode.title}
                </button>
                {episode.ongoing && <Badge tone="danger">Ongoing</Badge>}
                <Link
                  href={buildPoolLink(episode.pool, getEpisodeView(episode))}
                  className="quiet-link truncate leading-6"
                >
                  {episode.pool}
                </Link>
                <span className="flex grow items-center justify-between gap-3 text-muted tabular-nums md:justify-end">
                  <span>
                    {isThrottlingCause(episode.cause)
                      ? `${formatPercent(episode.throttle_rate)} throttled`
                      : `${formatPercent(episode.impact_rate ?? 0)} impacted`}
                  </span>
                  <ButtonLink
                    variant="ghost"
                    size="sm"
                    className="-mr-1.5"
                    href={buildPoolLink(episode.pool, getEpisodeView(episode))}
                  >
                    {formatTimeRange(episode.from, episode.to, range.timeZone)}
                    <ZoomIn />
                  </ButtonLink>
                </span>
              </div>
              {open && (
                <div className="grid gap-4 pb-2 sm:pl-4">
                  <p className="wrap-anywhere text-muted">{episode.summary}</p>
                  <EpisodeDiagnosis episode={episode} />
                </div>
              )}
            </li>
          );
        })}
      </ul>
      <MoreRows shown={visibleEpisodes.length} total={sorted.length} onMore={() => setLimit(limit + 20)} />
    </Card>
  );
}
