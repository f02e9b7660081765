"use client";

import { describeTenants } from "#components/access/tenants-field.tsx";
import { InviteDialog, UserActions } from "#components/access/user-dialogs.tsx";
import { useApi } from "#components/data/use-api.ts";
import { Badge } from "#components/ui/badge.tsx";
import { Card } from "#components/ui/card.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { RelativeTime } from "#components/ui/time.tsx";
import type { User } from "#lib/auth/index.ts";
import type { Versioned } from "#lib/util/index.ts";

const COLUMNS: Column<Versioned<User>>[] = [
  { key: "email", header: "Email", cell: (user) => user.email, className: "wrap-anywhere" },
  { key: "role", header: "Role", cell: (user) => user.role },
  { key: "tenants", header: "Tenants", cell: (user) => describeTenants(user.tenants), secondary: true },
  {
    key: "login",
    header: "Last login",
    cell: (user) => (user.last_login_at ? <RelativeTime value={user.last_login_at} /> : <Badge>Invited</Badge>),
    secondary: true,
  },
  {
    key: "actions",
    header: "",
    className: "text-right! md:whitespace-nowrap",
    cell: (user) => <UserActions user={user} />,
  },
];

export default function UsersPage() {
  return (
    <Card title="Users" description="Only invited people can log in." actions={<InviteDialog />} flush>
      <QueryBoundary query={useApi<{ users: Versioned<User>[] }>("/api/v1/users")}>
        {({ users }) => (
          <Table
            label="Users"
            columns={COLUMNS}
            rows={users}
            rowKey={(user) => user.id}
            empty={<EmptyState title="No users yet" />}
          />
        )}
      </QueryBoundary>
    </Card>
  );
}
