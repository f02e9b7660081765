"use client";

import { useState } from "react";
import { Form } from "#components/access/form.tsx";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { fetchJson } from "#components/data/api.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Checkbox, Field, Input } from "#components/ui/field.tsx";
import type { Retention, StorageReport } from "#lib/storage/index.ts";
import { forecastDiskUsage } from "#lib/storage/pure.ts";
import { formatBytes, formatCount } from "#lib/util/pure.ts";

const FIELDS = [
  { name: "raw_days", label: "Raw records, in days", hint: "Single requests, and every label by the minute." },
  { name: "rollup_days", label: "Rollups, in days", hint: "Charts and reports at a coarser resolution." },
] as const;

export function RetentionForm({ storage }: { storage: StorageReport }) {
  const [inputs, setInputs] = useState<Partial<Record<keyof Retention, string>>>({});
  // The version that the edit began with, since `storage` is refreshed meanwhile.
  const [version, setVersion] = useState<string>();
  const [saved, setSaved] = useState(false);
  const { hasPermission } = useCurrentUser();
  const { retention, pinned } = storage;
  const requested = {
    raw_days: Number(inputs.raw_days ?? retention.raw_days),
    rollup_days: Number(inputs.rollup_days ?? retention.rollup_days),
  };
  const changed =
    requested.raw_days > 0 &&
    requested.rollup_days >= requested.raw_days &&
    FIELDS.some(({ name }) => requested[name] !== retention[name]);
  const shortened = changed && FIELDS.some(({ name }) => requested[name] < retention[name]);
  const forecastBytes = changed ? forecastDiskUsage(storage, requested).forecast_bytes : null;

  async function saveRetention() {
    await fetchJson("/api/v1/storage/retention", { method: "PUT", body: { ...requested, version } });
    setVersion(undefined);
    setSaved(true);
  }

  if (!hasPermission("admin")) {
    return (
      <p>
        Raw records are kept for {formatCount(retention.raw_days, "day")}, and rollups for{" "}
        {formatCount(retention.rollup_days, "day")}.
      </p>
    );
  }
  return (
    <Form label="Save retention" action={saveRetention}>
      {FIELDS.map(({ name, label, hint }) => (
        <Field key={name} label={label} hint={pinned.includes(name) ? "Set by an environment variable." : hint}>
          <Input
            type="number"
            min={1}
            name={name}
            required
            disabled={pinned.includes(name)}
            value={inputs[name] ?? retention[name]}
            onChange={({ target }) => {
              setInputs({ ...inputs, [name]: target.value });
              setVersion(version ?? storage.retention_version);
              setSaved(false);
            }}
          />
        </Field>
      ))}
      {storage.deleted_before && (
        <Notice>
          A shorter retention deleted the raw records before {storage.deleted_before.slice(0, 10)} (UTC). Records from
          before then are rejected, because they could be counted twice.
        </Notice>
      )}
      {forecastBytes !== null && <p role="status">Disk use would level off at {formatBytes(forecastBytes)}.</p>}
      {shortened && <Checkbox required label="Permanently delete older data" />}
      {saved && <Notice tone="ok">Retention is saved.</Notice>}
    </Form>
  );
}
