"use client";

import { useQueryState } from "nuqs";
import { DimensionTabs } from "#components/controls/dimension-tabs.tsx";
import { Card } from "#components/ui/card.tsx";
import { parseAsDimension } from "#components/view/dimension-param.ts";
import { formatDimension } from "#components/view/dimensions.ts";
import { GroupTable } from "./group-table.tsx";
import { useDashboard } from "./use-dashboard.ts";

const CONSUMER_DIMENSIONS = ["tenant", "workload", "route", "project"] as const;
const COLUMNS = [
  "throttle_rate",
  "attempts",
  "oldest_queue_age_ms",
  "retry_amplification",
  "final_failure_rate",
  "cost_per_task",
] as const;

export function ConsumersCard({ title = "Who consumes the quota" }: { title?: string }) {
  const { dimensions } = useDashboard();
  const choices = CONSUMER_DIMENSIONS.filter((dimension) => dimensions.includes(dimension));
  const [by, setBy] = useQueryState(
    "by",
    parseAsDimension(choices)
      .withDefault(choices[0] ?? "tenant")
      .withOptions({ history: "push" }),
  );
  const options = choices.map((value) => ({ value, label: formatDimension(value) }));
  return (
    <Card
      title={title}
      flush
      actions={<DimensionTabs label="Group by" options={options} value={by} onChange={setBy} />}
    >
      <GroupTable key={by} by={by} metrics={COLUMNS} />
    </Card>
  );
}
