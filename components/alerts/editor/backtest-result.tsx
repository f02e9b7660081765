"use client";

import { useTimeZone } from "#components/view/preferences.ts";
import type { AlertLabels, BacktestEpisode, BacktestResponse } from "#lib/alerts/index.ts";
import { formatCount, formatDuration, formatTime, formatTimeRange } from "#lib/util/pure.ts";
import { describeGroup } from "../badges.tsx";

const MAX_VISIBLE_GROUPS = 6;
const MAX_VISIBLE_FIRINGS = 5;

interface ResultProps {
  reply: BacktestResponse;
  /** The group whose signals are charted. */
  shown: AlertLabels | undefined;
  onPick: (labels: AlertLabels) => void;
}

/** How often a rule would have fired, and a strip for each of the groups that it fired longest for. */
export function BacktestResult({ reply, shown, onPick }: ResultProps) {
  const timeZone = useTimeZone();
  const [from, to] = [Date.parse(reply.from), Date.parse(reply.to)];
  const getDurationMs = ({ fired_at, resolved_at }: BacktestEpisode) =>
    (resolved_at ? Date.parse(resolved_at) : to) - Date.parse(fired_at);
  const describeFiring = (episode: BacktestEpisode) =>
    episode.resolved_at
      ? `${formatTimeRange(episode.fired_at, episode.resolved_at, timeZone)} (${formatDuration(getDurationMs(episode))})`
      : `${formatTime(episode.fired_at, timeZone)}, still firing`;
  const groups = [...Map.groupBy(reply.episodes, ({ labels }) => describeGroup(labels))]
    .map(([name, episodes]) => ({
      name,
      episodes,
      total: episodes.reduce((sum, episode) => sum + getDurationMs(episode), 0),
    }))
    .sort((a, b) => b.total - a.total);
  const formatPercentage = (ms: number) => `${(100 * ms) / (to - from)}%`;
  const selected = groups.find(({ name }) => shown && name === describeGroup(shown));

  return (
    <div className="grid gap-2">
      <p role="status">
        <span className="font-semibold text-base">
          {groups.length > 0
            ? `Would have fired ${formatCount(reply.episodes.length, "time")}`
            : "Would not have fired"}
        </span>{" "}
        <span className="text-muted">
          {groups.length > 1 && `for ${formatCount(groups.length, "group")} `}since {formatTime(from, timeZone)}
        </span>
      </p>
      {reply.warning && (
        <p className="text-warn text-xs">{reply.warning.replace(reply.from, formatTime(from, timeZone))}</p>
      )}
      {groups.length > 0 && (
        <div className="-mx-2">
          {groups.slice(0, MAX_VISIBLE_GROUPS).map(({ name, episodes, total }) => (
            <button
              key={name}
              type="button"
              aria-pressed={name === selected?.name}
              onClick={() => onPick(episodes[0]?.labels ?? {})}
              className="grid w-full gap-1 rounded-md px-2 py-1.5 text-left text-xs hover:bg-subtle aria-pressed:bg-accent-soft"
            >
              <span className="flex min-w-0 justify-between gap-3">
                <span className="truncate">{name}</span>
                <span className="whitespace-nowrap text-muted tabular-nums">
                  {formatCount(episodes.length, "time")}
                  {total > 0 && `, ${formatDuration(total)}`}
                </span>
              </span>
              <span className="relative h-2 rounded-sm bg-line">
                {episodes.map((episode) => (
                  <span
                    key={episode.fired_at}
                    title={describeFiring(episode)}
                    style={{
                      left: formatPercentage(Date.parse(episode.fired_at) - from),
                      width: formatPercentage(getDurationMs(episode)),
                    }}
                    className="absolute inset-y-0 -ml-px min-w-0.5 bg-danger"
                  />
                ))}
              </span>
            </button>
          ))}
          <p className="flex justify-between gap-3 px-2 text-muted text-xs">
            <span>{formatTime(from, timeZone)}</span>
            {groups.length > MAX_VISIBLE_GROUPS && (
              <span>and {formatCount(groups.length - MAX_VISIBLE_GROUPS, "other group")}</span>
            )}
            <span>now</span>
          </p>
        </div>
      )}
      {selected && (
        <ul aria-label={`Firings for ${selected.name}`} className="flex flex-wrap gap-1 text-xs tabular-nums">
          {selected.episodes.length > MAX_VISIBLE_FIRINGS && (
            <li className="py-0.5 text-muted">{selected.episodes.length - MAX_VISIBLE_FIRINGS} earlier, then</li>
          )}
          {selected.episodes.slice(-MAX_VISIBLE_FIRINGS).map((episode) => (
            <li key={episode.fired_at} className="rounded bg-subtle px-1.5 py-0.5">
              {describeFiring(episode)}
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
