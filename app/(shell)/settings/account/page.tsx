"use client";

import { useState } from "react";
import { Form } from "#components/access/form.tsx";
import { NewPasswordField } from "#components/access/new-password-field.tsx";
import { describeTenants } from "#components/access/tenants-field.tsx";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { fetchJson } from "#components/data/api.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Card } from "#components/ui/card.tsx";
import { Field, Input } from "#components/ui/field.tsx";
import { Skeleton } from "#components/ui/states.tsx";

function PasswordForm() {
  const [changed, setChanged] = useState(false);
  async function changePassword(values: FormData) {
    await fetchJson("/api/v1/me/password", { method: "PUT", body: Object.fromEntries(values) });
    setChanged(true);
  }
  if (changed) return <Notice tone="ok">Your password is changed, and your other sessions have ended.</Notice>;
  return (
    <Form label="Change password" action={changePassword}>
      <Field label="Current password">
        <Input name="current_password" type="password" autoComplete="current-password" required />
      </Field>
      <NewPasswordField label="New password" />
    </Form>
  );
}

export default function AccountPage() {
  const { currentUser } = useCurrentUser();
  if (!currentUser) return <Skeleton />;
  const access = `May ${currentUser.permissions.join(", ")}. Tenants: ${describeTenants(currentUser.tenants)}.`;
  return (
    <Card title={currentUser.name} description={access} className="max-w-md">
      {currentUser.kind === "user" ? <PasswordForm /> : <p className="text-muted">You are using an API key.</p>}
    </Card>
  );
}
