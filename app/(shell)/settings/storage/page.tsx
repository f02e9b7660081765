"use client";

import { useApi } from "#components/data/use-api.ts";
import { ReportingForm } from "#components/storage/reporting-form.tsx";
import { RetentionForm } from "#components/storage/retention-form.tsx";
import { Notice } from "#components/ui/badge.tsx";
import { Card, Stat, Stats } from "#components/ui/card.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import type { StorageReport } from "#lib/storage/index.ts";
import { formatBytes, formatCount, UNKNOWN } from "#lib/util/pure.ts";

const MAX_VISIBLE_DAYS = 8;

const COLUMNS: Column<StorageReport["days"][number]>[] = [
  { key: "day", header: "Day (UTC)", cell: ({ day }) => day },
  { key: "raw", header: "Raw records", numeric: true, cell: ({ raw }) => formatBytes(raw) },
  { key: "rollups", header: "Rollups", numeric: true, cell: ({ rollups }) => formatBytes(rollups) },
];

const formatOptionalBytes = (value: number | null) => (value === null ? UNKNOWN : formatBytes(value));

function StorageUsage({ storage }: { storage: StorageReport }) {
  const { bytes_per_day: daily, free_bytes, full_in_days } = storage;
  return (
    <div className="grid gap-4">
      {full_in_days !== null && (
        <Notice tone={full_in_days <= 7 ? "danger" : "warn"}>
          At this rate the disk is full within {formatCount(full_in_days, "day")}. Add space, or shorten retention.
        </Notice>
      )}
      <Stats>
        <Stat label="Used" value={formatOptionalBytes(storage.used_bytes)} note="Tables and indexes" />
        <Stat
          label="Added a day"
          value={formatOptionalBytes(daily && daily.raw + daily.rollups)}
          note={daily ? "Mean of the last week" : "Needs an hour of records"}
        />
        <Stat
          label="Levels off at"
          value={formatOptionalBytes(storage.forecast_bytes)}
          note="At this rate and retention"
        />
        <Stat
          label="Free"
          value={formatOptionalBytes(free_bytes)}
          note={free_bytes === null ? "Unknown for an external database" : "On the data directory's disk"}
        />
      </Stats>
      <div className="grid items-start gap-4 md:grid-cols-[minmax(0,24rem)_1fr]">
        <div className="grid gap-4">
          <Card title="Retention" description="Older days are dropped whole.">
            <RetentionForm storage={storage} />
          </Card>
          <Card title="Reporting" description="Days in this time zone stay exact for as long as rollups are kept.">
            <ReportingForm />
          </Card>
        </div>
        <Card title="Recent days" flush>
          <Table
            label="Disk use by day"
            columns={COLUMNS}
            rows={storage.days.slice(-MAX_VISIBLE_DAYS).reverse()}
            rowKey={({ day }) => day}
          />
        </Card>
      </div>
    </div>
  );
}

export default function StoragePage() {
  return (
    <QueryBoundary query={useApi<StorageReport>("/api/v1/storage")}>
      {(storage) => <StorageUsage storage={storage} />}
    </QueryBoundary>
  );
}
