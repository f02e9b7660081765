"use client";

import { SecretDialog } from "#components/access/secret-dialog.tsx";
import { describeTenants, readTenants, TenantsField } from "#components/access/tenants-field.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { KeyLabelsDialog } from "#components/labels/key-labels-dialog.tsx";
import { LabelPairs, LabelPairsField, readLabelPairs } from "#components/labels/label-pairs.tsx";
import { Badge } from "#components/ui/badge.tsx";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Code } from "#components/ui/code-block.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { Checkbox, Field, Input } from "#components/ui/field.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { RelativeTime, Time } from "#components/ui/time.tsx";
import type { ApiKey } from "#lib/auth/index.ts";

const COLUMNS: Column<ApiKey>[] = [
  { key: "name", header: "Name", cell: (key) => key.name, className: "wrap-anywhere" },
  { key: "prefix", header: "Key", cell: (key) => <Code>{key.prefix}…</Code>, secondary: true },
  { key: "scopes", header: "Scopes", cell: (key) => key.scopes.join(", ") },
  { key: "tenants", header: "Tenants", cell: (key) => describeTenants(key.tenants) },
  { key: "labels", header: "Default labels", cell: (key) => <LabelPairs labels={key.labels} />, secondary: true },
  { key: "created", header: "Created", cell: (key) => <Time value={key.created_at} />, secondary: true },
  {
    key: "used",
    header: "Last used",
    cell: (key) => (key.last_used_at ? <RelativeTime value={key.last_used_at} /> : "Never"),
    secondary: true,
  },
  {
    key: "actions",
    header: "",
    numeric: true,
    cell: (key) =>
      key.revoked_at ? (
        <Badge>Revoked</Badge>
      ) : (
        <span className="inline-flex flex-wrap justify-end gap-1.5">
          {key.scopes.some((scope) => scope !== "read") && <KeyLabelsDialog apiKey={key} />}
          <ConfirmButton
            label="Revoke"
            title={`Revoke ${key.name}?`}
            action={() => fetchJson(`/api/v1/keys/${key.id}`, { method: "DELETE" })}
          >
            Whatever uses this key will be refused from now on.
          </ConfirmButton>
        </span>
      ),
  },
];

async function createKey(values: FormData) {
  const body = {
    name: values.get("name"),
    scopes: values.getAll("scopes"),
    tenants: readTenants(values),
    labels: readLabelPairs(values, "labels"),
  };
  return (await fetchJson<{ key: string }>("/api/v1/keys", { body })).key;
}

export default function KeysPage() {
  const createKeyDialog = (
    <SecretDialog
      title="New API key"
      trigger={<Button variant="primary">New key</Button>}
      label="Create key"
      create={createKey}
      advice="Copy the key now. It is stored hashed and cannot be shown again."
    >
      <Field label="Name">
        <Input name="name" placeholder="production gateway" required />
      </Field>
      <fieldset className="grid gap-1.5">
        <legend className="mb-1 font-medium text-xs">Scopes</legend>
        <Checkbox name="scopes" value="ingest" label="ingest: send records" defaultChecked />
        <Checkbox name="scopes" value="read" label="read: query metrics, records and alerts" />
        <Checkbox name="scopes" value="admin" label="admin: everything, for all tenants" />
      </fieldset>
      <TenantsField />
      <LabelPairsField label="Default labels" name="labels" example="environment=prod" />
    </SecretDialog>
  );
  return (
    <Card
      title="API keys"
      description="Programs send one as Authorization: Bearer KEY."
      actions={createKeyDialog}
      flush
    >
      <QueryBoundary query={useApi<{ keys: ApiKey[] }>("/api/v1/keys")}>
        {({ keys }) => (
          <Table
            label="API keys"
            columns={COLUMNS}
            rows={keys}
            rowKey={(key) => key.id}
            empty={
              <EmptyState title="No keys yet">Give each sender its own key, so that each can be told apart.</EmptyState>
            }
          />
        )}
      </QueryBoundary>
    </Card>
  );
}
