"use client";

import clsx from "clsx";
import { Badge } from "#components/ui/badge.tsx";
import { formatDuration, UNKNOWN } from "#lib/util/pure.ts";
import { OutcomeBadge } from "./outcome-badge.tsx";
import { PHASE_LABELS, type RequestTrace, type TraceAttempt, type TracePhase } from "./trace.ts";

const FILLS: Record<TracePhase, string> = {
  backoff: "bg-series-7/45",
  unexplained: "bg-line-strong/70",
  queue: "bg-series-2",
  limiter: "bg-series-3",
  first_byte: "bg-series-0/45",
  response: "bg-series-0",
  throttled: "bg-warn-mark",
  failed: "bg-danger",
};

const ROW = "grid grid-cols-[minmax(0,1fr)_auto] items-center gap-x-3 px-2 md:grid-cols-[17rem_minmax(0,1fr)_4rem]";
const TRACK = "max-md:order-last max-md:col-span-2";

function Bars({ attempt, total }: { attempt: TraceAttempt; total: number }) {
  const toPercent = (ms: number) => `${total && (100 * ms) / total}%`;
  return (
    <span className={clsx("relative mr-1 block h-3.5", TRACK)}>
      {attempt.segments.map(({ phase, start, ms }) => {
        const name = `${PHASE_LABELS[phase]}${ms > 0 ? ` ${formatDuration(ms)}` : ""}`;
        return (
          <span
            key={phase}
            role="img"
            aria-label={name}
            title={name}
            className={clsx("absolute inset-y-0 min-w-1 rounded-xs", FILLS[phase])}
            style={{ left: toPercent(start), width: toPercent(ms) }}
          />
        );
      })}
    </span>
  );
}

interface WaterfallProps {
  trace: RequestTrace;
  selected: TraceAttempt;
  onSelect: (attempt: TraceAttempt) => void;
}

/** One row per attempt on a shared time axis, followed by the total time in each phase. */
export function Waterfall({ trace, selected, onSelect }: WaterfallProps) {
  const byPhase = Map.groupBy(
    trace.attempts.flatMap(({ segments }) => segments.filter(({ ms }) => ms > 0)),
    ({ phase }) => phase,
  );
  return (
    <div className="-mx-2">
      {trace.ms > 0 && (
        <div aria-hidden className={clsx(ROW, "text-muted text-xs tabular-nums")}>
          <span className={clsx("mr-1 flex justify-between border-b md:col-start-2", TRACK)}>
            <span>0</span>
            <span>{formatDuration(trace.ms / 2)}</span>
            <span>{formatDuration(trace.ms)}</span>
          </span>
        </div>
      )}
      <ol aria-label="Attempt timeline" className="mt-1">
        {trace.attempts.map((attempt) => {
          const { record, number, fallback, earlyMs, futile } = attempt;
          return (
            <li key={record.cursor}>
              <button
                type="button"
                aria-pressed={attempt === selected}
                onClick={() => onSelect(attempt)}
                className={clsx(
                  ROW,
                  "w-full gap-y-1 rounded-md py-1.5 text-left hover:bg-subtle/60 aria-pressed:bg-accent-soft/60",
                )}
              >
                <span className="flex min-w-0 items-center gap-1.5">
                  <span className="min-w-3 shrink-0 text-muted tabular-nums">{number}</span>
                  <OutcomeBadge record={record} />
                  {fallback && <Badge tone="accent">fallback</Badge>}
                  {(futile || earlyMs !== null) && <Badge tone="danger">{futile ? "futile" : "early"}</Badge>}
                  <span className="truncate">{record.model}</span>
                </span>
                <Bars attempt={attempt} total={trace.ms} />
                <span className="text-right tabular-nums">
                  {record.latency_ms === null ? UNKNOWN : formatDuration(record.latency_ms)}
                </span>
              </button>
            </li>
          );
        })}
      </ol>
      <ul aria-label="Time spent" className="mt-2 flex flex-wrap gap-x-4 gap-y-1 px-2 text-xs">
        {[...byPhase].map(([phase, segments]) => (
          <li key={phase} className="flex items-center gap-1.5">
            <span className={clsx("size-2.5 rounded-xs", FILLS[phase])} />
            <span className="text-muted">{PHASE_LABELS[phase]}</span>{" "}
            <span className="tabular-nums">{formatDuration(segments.reduce((sum, { ms }) => sum + ms, 0))}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}
