"use client";

import { useState } from "react";
import { Form } from "#components/access/form.tsx";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { ManagedBadge } from "#components/configuration/managed-badge.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { LabelPairs, LabelPairsField, readLabelPairs } from "#components/labels/label-pairs.tsx";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import { Field, Input } from "#components/ui/field.tsx";
import { Link } from "#components/ui/link.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { buildTenantLink } from "#lib/model/index.ts";
import type { Tenant } from "#lib/query/index.ts";

const PAGE_SIZE = 10;
const MAX_LISTED_TENANTS = 1000;

function useTenants(search: string, limit: number) {
  const params = new URLSearchParams({ limit: `${limit}`, ...(search && { q: search }) });
  return useApi<{ tenants: Tenant[]; next: string | null }>(`/api/v1/tenants?${params}`);
}

function useCanEditTenants(): boolean {
  const { currentUser, hasPermission } = useCurrentUser();
  return hasPermission("edit") && !currentUser?.tenants;
}

/** Sends only the attributes that changed, so that a concurrent edit of another attribute is kept. */
function AttributesDialog({ tenant, attributes = {}, label }: Partial<Tenant> & { label: string }) {
  const [open, setOpen] = useState(false);
  async function saveAttributes(values: FormData) {
    const edited = readLabelPairs(values, "attributes");
    const removed = Object.keys(attributes).filter((name) => !Object.hasOwn(edited, name));
    const changed = Object.entries(edited).filter(([name, value]) => attributes[name] !== value);
    const changes = Object.fromEntries([...removed.map((name) => [name, null]), ...changed]);
    await fetchJson("/api/v1/tenants", { body: { tenant: tenant ?? values.get("tenant"), attributes: changes } });
    setOpen(false);
  }
  return (
    <Dialog
      title={tenant ? `Attributes of ${tenant}` : "Set a tenant's attributes"}
      description="They apply to past traffic too. Filter and group by them as tenant.NAME."
      trigger={
        <Button size="sm" aria-label={tenant && `${label}: ${tenant}`}>
          {label}
        </Button>
      }
      open={open}
      onOpenChange={setOpen}
    >
      <Form label="Save" action={saveAttributes}>
        {!tenant && (
          <Field label="Tenant">
            <Input name="tenant" required />
          </Field>
        )}
        <LabelPairsField label="Attributes" name="attributes" example="tier=gold" labels={attributes} />
      </Form>
    </Dialog>
  );
}

function UploadDialog() {
  const [open, setOpen] = useState(false);
  async function uploadFile(values: FormData) {
    await fetchJson("/api/v1/tenants", { body: values.get("file") });
    setOpen(false);
  }
  return (
    <Dialog
      title="Upload attributes"
      description="A CSV file with a tenant column, and one column for each attribute. An empty cell removes the attribute."
      trigger={<Button size="sm">Upload CSV</Button>}
      open={open}
      onOpenChange={setOpen}
    >
      <Form label="Upload" action={uploadFile}>
        <Field label="File">
          <Input
            type="file"
            name="file"
            accept=".csv,.tsv,.txt,.json"
            required
            className="py-1 file:mr-3 file:font-medium file:text-accent"
          />
        </Field>
      </Form>
    </Dialog>
  );
}

/** One tenant's attributes. */
export function TenantAttributes({ tenant }: { tenant: string }) {
  const canEdit = useCanEditTenants();
  const { data } = useApi<{ tenants: Tenant[] }>(`/api/v1/tenants?${new URLSearchParams({ tenant })}`);
  const attributes = data?.tenants.find((found) => found.tenant === tenant)?.attributes ?? {};
  const hasAttributes = Object.keys(attributes).length > 0;
  if (!canEdit && !hasAttributes) return null;
  return (
    <div className="flex flex-wrap items-center gap-2">
      {hasAttributes && <LabelPairs labels={attributes} />}
      {canEdit && (
        <AttributesDialog
          tenant={tenant}
          attributes={attributes}
          label={hasAttributes ? "Edit attributes" : "Add attributes"}
        />
      )}
    </div>
  );
}

/** The tenants with attributes whose name or attribute values contain `search`. */
export function AttributesCard({ search }: { search: string }) {
  const canEdit = useCanEditTenants();
  const [limit, setLimit] = useState(PAGE_SIZE);
  const columns: Column<Tenant>[] = [
    {
      key: "tenant",
      header: "Tenant",
      className: "wrap-anywhere font-medium",
      cell: ({ tenant }) => (
        <>
          <Link href={buildTenantLink(tenant)} className="quiet-link">
            {tenant}
          </Link>
          <ManagedBadge section="tenants" name={tenant} />
        </>
      ),
    },
    { key: "attributes", header: "Attributes", cell: ({ attributes }) => <LabelPairs labels={attributes} /> },
    {
      key: "actions",
      header: "",
      numeric: true,
      cell: (tenant) => canEdit && <AttributesDialog {...tenant} label="Edit" />,
    },
  ];
  const actions = canEdit && (
    <>
      <UploadDialog />
      <AttributesDialog label="Add" />
    </>
  );
  const empty = (
    <EmptyState title={search ? "No tenant with attributes matches" : "No tenant has attributes yet"}>
      An attribute such as tier=gold becomes the label tenant.tier.
    </EmptyState>
  );
  return (
    <Card
      title="Attributes"
      description="What you know of each tenant, for filters, groups and rules."
      actions={actions}
      flush
    >
      <QueryBoundary query={useTenants(search, limit)}>
        {({ tenants, next }) => (
          <>
            <Table
              label="Tenant attributes"
              columns={columns}
              rows={tenants}
              rowKey={({ tenant }) => tenant}
              empty={empty}
            />
            {next !== null && (
              <div className="border-t px-4 py-2 text-muted text-xs">
                {limit < MAX_LISTED_TENANTS ? (
                  <Button variant="ghost" size="sm" onClick={() => setLimit(limit * 10)}>
                    Show more
                  </Button>
                ) : (
                  "Search to find the other tenants."
                )}
              </div>
            )}
          </>
        )}
      </QueryBoundary>
    </Card>
  );
}
