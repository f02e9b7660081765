"use client";

import clsx from "clsx";
import { useEffect, useState } from "react";
import { useApi } from "#components/data/use-api.ts";
import { Badge } from "#components/ui/badge.tsx";
import { Card } from "#components/ui/card.tsx";
import { Select } from "#components/ui/field.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { Segmented } from "#components/ui/tabs.tsx";
import { useNow } from "#components/view/use-now.ts";
import type { AlertLabels, BacktestResponse } from "#lib/alerts/index.ts";
import { describeConditionResult, hasHistory, type Rule, usesSignals } from "#lib/alerts/pure.ts";
import { DAY, formatCount, MINUTE } from "#lib/util/pure.ts";
import { AlertGroupLabels, describeGroup } from "../badges.tsx";
import { buildPreviewRequest, type RuleSignals, SignalCharts, useSignals } from "../signal-charts.tsx";
import { BacktestExplanation } from "./backtest-explanation.tsx";
import { BacktestResult } from "./backtest-result.tsx";

const DEBOUNCE_MS = 250;
const BACKTEST_RANGES = { day: DAY, week: 7 * DAY };

/** The latest valid rule, once typing pauses. */
function useDebouncedRule(rule: Rule | undefined) {
  const [debouncedRule, setDebouncedRule] = useState(rule);
  useEffect(() => {
    if (!rule) return;
    const timer = setTimeout(setDebouncedRule, DEBOUNCE_MS, rule);
    return () => clearTimeout(timer);
  }, [rule]);
  return debouncedRule;
}

function CurrentValues({ groups }: Pick<RuleSignals, "groups">) {
  return (
    <ul className="grid gap-3">
      {groups.map(({ labels, met, conditions }) => (
        <li key={describeGroup(labels)}>
          <AlertGroupLabels labels={labels} /> {met && <Badge tone="danger">Met now</Badge>}
          <p className="whitespace-pre-line text-muted text-xs">{conditions.map(describeConditionResult).join("\n")}</p>
        </li>
      ))}
    </ul>
  );
}

function PreviewResults({ rule }: { rule: Rule }) {
  const [last, setLast] = useState<keyof typeof BACKTEST_RANGES>("day");
  const [picked, setPicked] = useState<{ labels: AlertLabels; scope: string }>();
  const to = useNow(MINUTE) + MINUTE;
  const range = { from: to - BACKTEST_RANGES[last], to };
  const replayable = hasHistory(rule);
  const backtest = useApi<BacktestResponse>("/api/v1/rules/backtest", {
    body: buildPreviewRequest(rule, range),
    enabled: replayable,
  });
  const episodes = (replayable && backtest.data?.episodes) || [];

  // The selected group is invalid once the grouping or filter changes.
  const scope = JSON.stringify([rule.group_by, rule.filter, usesSignals(rule)]);
  const selectGroup = (labels: AlertLabels) => setPicked({ labels, scope });
  const isBacktestLoading = replayable && (backtest.isPending || backtest.isPlaceholderData);
  const signals = useSignals(
    rule,
    range,
    picked?.scope === scope ? picked.labels : episodes.at(-1)?.labels,
    !isBacktestLoading,
  );
  const traced = signals.data?.trace?.labels;
  const choices = new Map(
    [...(traced ? [{ labels: traced }] : []), ...(signals.data?.groups ?? [])].map(({ labels }) => [
      describeGroup(labels),
      labels,
    ]),
  );
  const picker = traced && choices.size > 1 && (
    <Select
      aria-label="Group to chart"
      className="max-w-64"
      value={describeGroup(traced)}
      onChange={(event) => selectGroup(choices.get(event.target.value) ?? {})}
    >
      {[...choices.keys()].sort().map((text) => (
        <option key={text}>{text}</option>
      ))}
    </Select>
  );
  const rangePicker = (
    <Segmented
      label="Time range"
      value={last}
      onChange={setLast}
      options={[
        { value: "day", label: "Last day" },
        { value: "week", label: "Last week" },
      ]}
    />
  );

  return (
    <div aria-busy={isBacktestLoading || signals.isPlaceholderData} className="grid min-w-0 gap-4">
      <Card title="Backtest" actions={replayable && rangePicker}>
        {replayable ? (
          <QueryBoundary query={backtest} height={96}>
            {(reply) => <BacktestResult reply={reply} shown={traced} onPick={selectGroup} />}
          </QueryBoundary>
        ) : (
          <p className="text-muted">Only the present state of this is known, so there is no history to replay.</p>
        )}
        {replayable && !isBacktestLoading && backtest.data?.episodes.length === 0 && (
          <BacktestExplanation rule={rule} range={range} />
        )}
      </Card>
      <Card
        title="Signals"
        description={
          signals.data && `Met now by ${signals.data.met_groups} of ${formatCount(signals.data.total_groups, "group")}`
        }
        actions={picker}
      >
        <QueryBoundary query={signals} height={300}>
          {(data) => {
            if (data.trace) return <SignalCharts signals={data} firings={episodes} current />;
            if (data.groups.length > 0) return <CurrentValues groups={data.groups} />;
            return (
              <EmptyState title="Nothing matches this rule now">
                Check its filter, or wait for records to arrive.
              </EmptyState>
            );
          }}
        </QueryBoundary>
      </Card>
    </div>
  );
}

/** The backtest and signals of `rule`. While the draft is invalid, shows those of its last valid version. */
export function RulePreview({ rule }: { rule: Rule | undefined }) {
  const debouncedRule = useDebouncedRule(rule);
  return (
    <div className={clsx("min-w-0", !rule && "grayscale")}>
      {!rule && <p className="mb-2 text-muted text-xs">For the rule as it was when it was last valid:</p>}
      {debouncedRule && <PreviewResults rule={debouncedRule} />}
    </div>
  );
}
