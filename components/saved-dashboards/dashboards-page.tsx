"use client";

import { useRouter } from "next/navigation";
import { Form } from "#components/access/form.tsx";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { ManagedBadge } from "#components/configuration/managed-badge.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useDashboardList } from "#components/data/use-lists.ts";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import { Field, Input } from "#components/ui/field.tsx";
import { Link } from "#components/ui/link.tsx";
import { Page } from "#components/ui/page.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { describeRelativeRange } from "#components/view/range.ts";
import { describeFilter } from "#lib/alerts/pure.ts";
import type { StoredDashboard } from "#lib/query/pure.ts";

const COLUMNS: Column<StoredDashboard>[] = [
  {
    key: "name",
    header: "Name",
    className: "wrap-anywhere font-medium",
    cell: ({ id, name }) => (
      <>
        <Link href={`/dashboards/${id}`}>{name}</Link>
        <ManagedBadge section="dashboards" name={name} />
      </>
    ),
  },
  {
    key: "filter",
    header: "Covers",
    secondary: true,
    className: "wrap-anywhere",
    cell: ({ filter }) => describeFilter(filter) || "All traffic",
  },
  { key: "range", header: "Range", cell: ({ range }) => describeRelativeRange(range) },
  { key: "panels", header: "Panels", numeric: true, cell: ({ panels }) => panels.length },
];

export function DashboardsPage() {
  const router = useRouter();
  const query = useDashboardList();
  const canEdit = useCurrentUser().hasPermission("edit");
  const createDashboard = async (values: FormData) => {
    const { id } = await fetchJson<StoredDashboard>("/api/v1/dashboards", { body: { name: values.get("name") } });
    router.push(`/dashboards/${id}?edit=true`);
  };
  const createDialog = (
    <Dialog title="New dashboard" trigger={<Button variant="primary">New dashboard</Button>}>
      <Form label="Create" action={createDashboard}>
        <Field label="Name">
          <Input name="name" required maxLength={200} />
        </Field>
      </Form>
    </Dialog>
  );
  const empty = (
    <EmptyState title="No dashboards yet">An editor can create one here, or from the button on any chart.</EmptyState>
  );
  return (
    <Page title="Dashboards" description="Saved panels for a team or a wall display." actions={canEdit && createDialog}>
      <Card flush>
        <QueryBoundary query={query}>
          {({ dashboards }) => (
            <Table label="Dashboards" columns={COLUMNS} rows={dashboards} rowKey={({ id }) => id} empty={empty} />
          )}
        </QueryBoundary>
      </Card>
    </Page>
  );
}
