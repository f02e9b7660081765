"use client";

import { useSearchParams } from "next/navigation";
import { Form } from "#components/access/form.tsx";
import { SingleSignOn } from "#components/access/single-sign-on.tsx";
import { fetchJson } from "#components/data/api.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Command } from "#components/ui/command.tsx";
import { Field, Input } from "#components/ui/field.tsx";
import { sanitizeReturnPath } from "#lib/auth/pure.ts";

const SIGN_ON_ERROR_MESSAGES = new Map([
  ["signup_disabled", "Your address has not been invited. Ask an admin to invite it."],
  ["account_not_linked", "The identity provider has not verified your email address."],
  ["email_not_found", "The identity provider did not give an email address."],
]);

export default function LoginPage() {
  const params = useSearchParams();
  const errorCode = params.get("error");
  async function logIn(values: FormData) {
    await fetchJson("/api/v1/login", { body: Object.fromEntries(values) });
    location.assign(sanitizeReturnPath(params.get("next")));
  }
  return (
    <div className="grid gap-4">
      <h1 className="font-semibold text-lg">Log in</h1>
      {errorCode && (
        <Notice tone="danger">
          {SIGN_ON_ERROR_MESSAGES.get(errorCode) ?? "Single sign-on did not finish. Try again."}
        </Notice>
      )}
      <Form label="Log in" action={logIn}>
        <Field label="Email">
          <Input name="email" type="email" autoComplete="username" required autoFocus />
        </Field>
        <Field label="Password">
          <Input name="password" type="password" autoComplete="current-password" required />
        </Field>
      </Form>
      <SingleSignOn next={params.get("next")} />
      <details className="text-muted text-xs">
        <summary className="cursor-pointer py-1">No account, or no password?</summary>
        <p>
          On a new installation, open the link that Loadline printed when it started. Otherwise ask an admin for a link,
          or run <Command>users reset EMAIL</Command> on the server.
        </p>
      </details>
    </div>
  );
}
