"use client";

import { useLabelValue } from "#components/dashboard/label-value.tsx";
import { NoMatch } from "#components/dashboard/no-match.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { Time } from "#components/ui/time.tsx";
import type { LoggedAttempt } from "#lib/storage/index.ts";
import { formatDuration, formatNumber, UNKNOWN } from "#lib/util/pure.ts";
import { OutcomeBadge } from "./outcome-badge.tsx";

const renderOptionalValue = (value: number | null, format: (value: number) => string) =>
  value === null ? <span className="text-muted">{UNKNOWN}</span> : format(value);

function calculateWaitMs({ queue_delay_ms, limiter_wait_ms, retry_delay_ms }: LoggedAttempt): number | null {
  const queued = queue_delay_ms ?? limiter_wait_ms;
  return queued === null ? retry_delay_ms : queued + (retry_delay_ms ?? 0);
}

const createNumericColumn = (
  header: string,
  getValue: (record: LoggedAttempt) => number | null,
  format: (value: number) => string,
  hint?: string,
): Column<LoggedAttempt> => ({
  key: header,
  header,
  hint,
  numeric: true,
  secondary: true,
  cell: (record) => renderOptionalValue(getValue(record), format),
});

const NUMERIC_COLUMNS = [
  createNumericColumn("Attempt", ({ attempt, attempts }) => attempts ?? attempt, String),
  createNumericColumn(
    "Waited",
    calculateWaitMs,
    formatDuration,
    "Time queued and in back-off before this attempt was sent.",
  ),
  createNumericColumn("Latency", ({ latency_ms }) => latency_ms, formatDuration),
  createNumericColumn("Input", ({ input_tokens }) => input_tokens, formatNumber, "Tokens, cached ones included."),
  createNumericColumn("Output", ({ output_tokens }) => output_tokens, formatNumber, "Tokens, reasoning included."),
];

interface AttemptsTableProps {
  records: LoggedAttempt[];
  onOpen: (cursor: string) => void;
}

export function AttemptsTable({ records, onOpen }: AttemptsTableProps) {
  const renderLabelValue = useLabelValue();
  const columns: Column<LoggedAttempt>[] = [
    {
      key: "ts",
      header: "Sent",
      className: "w-0",
      cell: ({ ts, cursor }) => (
        <button type="button" onClick={() => onOpen(cursor)} className="quiet-link text-accent leading-6">
          <Time value={ts} format="second" />
        </button>
      ),
    },
    { key: "outcome", header: "Outcome", cell: (record) => <OutcomeBadge record={record} /> },
    { key: "pool", header: "Pool", cell: ({ pool }) => renderLabelValue("pool", pool) },
    { key: "tenant", header: "Tenant", cell: ({ tenant }) => renderLabelValue("tenant", tenant) },
    {
      key: "workload",
      header: "Workload",
      className: "max-xl:hidden",
      cell: ({ workload }) => renderLabelValue("workload", workload),
    },
    ...NUMERIC_COLUMNS,
  ];
  return (
    <Table
      label="Attempts"
      columns={columns}
      rows={records}
      rowKey={({ cursor }) => cursor}
      empty={<NoMatch what="attempts" />}
    />
  );
}
