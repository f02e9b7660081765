"use client";

import { useState } from "react";
import { fetchJson } from "#components/data/api.ts";
import { Button } from "#components/ui/button.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import { Field, Input, Select, VersionField } from "#components/ui/field.tsx";
import type { OneTimeLink, User } from "#lib/auth/index.ts";
import { ROLES, type Role } from "#lib/auth/pure.ts";
import type { Versioned } from "#lib/util/index.ts";
import { Form } from "./form.tsx";
import { SecretDialog } from "./secret-dialog.tsx";
import { readTenants, TenantsField } from "./tenants-field.tsx";

const ROLE_DESCRIPTIONS: Record<Role, string> = {
  admin: "Does everything, and manages users and keys.",
  editor: "Sees everything, and changes rules, limits and prices.",
  viewer: "Has read-only access, which can be restricted to some tenants.",
};
const LINK_ADVICE = "Send this link to them yourself. It works once, within 7 days.";

const readAccess = (values: FormData) => ({ role: values.get("role"), tenants: readTenants(values) });

function AccessFields({ user }: { user?: User }) {
  const [role, setRole] = useState(user?.role ?? "viewer");
  return (
    <>
      <Field label="Role" hint={ROLE_DESCRIPTIONS[role]}>
        <Select name="role" value={role} onChange={(event) => setRole(event.target.value as Role)}>
          {ROLES.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </Select>
      </Field>
      {role === "viewer" && <TenantsField tenants={user?.tenants} />}
    </>
  );
}

export function InviteDialog() {
  async function inviteUser(values: FormData) {
    const body = { email: values.get("email"), ...readAccess(values) };
    return (await fetchJson<OneTimeLink>("/api/v1/users", { body })).link;
  }
  const trigger = <Button variant="primary">Invite</Button>;
  return (
    <SecretDialog
      title="Invite a user"
      trigger={trigger}
      label="Create invitation"
      create={inviteUser}
      advice={LINK_ADVICE}
    >
      <Field label="Email">
        <Input name="email" type="email" autoComplete="off" required />
      </Field>
      <AccessFields />
    </SecretDialog>
  );
}

export function UserActions({ user }: { user: Versioned<User> }) {
  const [editing, setEditing] = useState(false);
  const path = `/api/v1/users/${encodeURIComponent(user.email)}`;
  const renderTrigger = (label: string) => (
    <Button variant="ghost" size="sm">
      {label}
    </Button>
  );
  async function saveAccess(values: FormData) {
    await fetchJson(path, { method: "PUT", body: { ...readAccess(values), version: values.get("version") } });
    setEditing(false);
  }
  return (
    <>
      <Dialog title={user.email} trigger={renderTrigger("Edit")} open={editing} onOpenChange={setEditing}>
        <Form label="Save" action={saveAccess}>
          <VersionField version={user.version} />
          <AccessFields user={user} />
        </Form>
      </Dialog>
      <SecretDialog
        title={`Password link for ${user.email}`}
        trigger={renderTrigger("Password link")}
        label="Create link"
        create={async () => (await fetchJson<OneTimeLink>(`${path}/link`, { method: "POST" })).link}
        advice={LINK_ADVICE}
      >
        <p>The link lets them choose a new password. Their earlier links stop working.</p>
      </SecretDialog>
      <ConfirmButton
        label="Remove"
        title={`Remove ${user.email}?`}
        action={() => fetchJson(path, { method: "DELETE" })}
      >
        They are logged out at once. API keys that they made keep working.
      </ConfirmButton>
    </>
  );
}
