"use client";

import clsx from "clsx";
import { Pause, Play } from "lucide-react";
import { parseAsBoolean, parseAsString, parseAsStringLiteral, useQueryStates } from "nuqs";
import { useState } from "react";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { Segmented } from "#components/ui/tabs.tsx";
import { RelativeTime } from "#components/ui/time.tsx";
import { AttemptsTable } from "./attempts-table.tsx";
import { RequestPanel } from "./request-panel.tsx";
import { useAttempts } from "./use-records.ts";

const OUTCOMES = [
  { value: "all", label: "All" },
  { value: "throttled", label: "Throttled" },
  { value: "failed", label: "Failed" },
  { value: "succeeded", label: "Succeeded" },
] as const;

const PARAMS = {
  outcome: parseAsStringLiteral(OUTCOMES.map(({ value }) => value)).withDefault("all"),
  live: parseAsBoolean.withDefault(true),
  open: parseAsString,
};

/** The newest attempts. The live tail pauses while the list is hovered or a request is open. */
export function AttemptList() {
  const { last, showLast } = useDashboard();
  const [{ outcome, live: liveRequested, open }, setParams] = useQueryStates(PARAMS, { history: "push" });
  const [hovered, setHovered] = useState(false);
  const [generation, setGeneration] = useState(0);
  const live = liveRequested && last !== null;
  const tailing = live && !hovered && open === null;
  const query = useAttempts(outcome === "all" ? null : outcome, tailing, generation);

  const toggleLive = () => {
    if (last === null) showLast("15m");
    setParams({ live: !live });
    if (!live) setGeneration(generation + 1);
  };
  const showOlder = () => {
    if (live) setParams({ live: false }, { history: "replace" });
    query.fetchNextPage();
  };

  return (
    <Card flush>
      <div className="flex flex-wrap items-center gap-x-3 gap-y-2 px-4 pt-3 pb-2">
        <Segmented
          label="Outcome"
          options={OUTCOMES}
          value={outcome}
          onChange={(value) => setParams({ outcome: value })}
        />
        <span className="ml-auto flex items-center gap-1.5 text-muted text-xs">
          {live && !query.isError ? (
            <>
              <span className={clsx("size-1.5 rounded-full", tailing ? "bg-ok" : "bg-line-strong")} />
              {tailing ? "Live" : "Paused while you read"}
            </>
          ) : (
            query.dataUpdatedAt > 0 && (
              <>
                Updated <RelativeTime value={query.dataUpdatedAt} />
              </>
            )
          )}
        </span>
        <Button onClick={toggleLive}>
          {live ? <Pause /> : <Play />}
          {live ? "Pause" : "Go live"}
        </Button>
      </div>
      <div
        onPointerMove={({ pointerType }) => setHovered(pointerType === "mouse" && Boolean(query.data?.length))}
        onPointerLeave={() => setHovered(false)}
      >
        <QueryBoundary query={query} height={480}>
          {(records) => <AttemptsTable records={records} onOpen={(cursor) => setParams({ open: cursor })} />}
        </QueryBoundary>
      </div>
      {query.hasNextPage && (
        <div className="border-t p-2 text-center">
          <Button variant="ghost" disabled={query.isFetchingNextPage} onClick={showOlder}>
            Show older
          </Button>
        </div>
      )}
      {open && <RequestPanel key={open} cursor={open} onClose={() => setParams({ open: null })} />}
    </Card>
  );
}
