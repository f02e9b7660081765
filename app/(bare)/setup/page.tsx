"use client";

import { useSearchParams } from "next/navigation";
import { Form } from "#components/access/form.tsx";
import { NewPasswordField } from "#components/access/new-password-field.tsx";
import { SingleSignOn } from "#components/access/single-sign-on.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { ButtonLink } from "#components/ui/button.tsx";
import { Field, Input } from "#components/ui/field.tsx";
import { Skeleton } from "#components/ui/states.tsx";

export default function SetupPage() {
  const token = useSearchParams().get("token") ?? "";
  const { data, error } = useApi<{ email: string | null }>(`/api/v1/login/link?${new URLSearchParams({ token })}`);
  async function redeemLink(values: FormData) {
    await fetchJson("/api/v1/login/link", { body: { token, ...Object.fromEntries(values) } });
    location.replace("/");
    // Never resolves: success would invalidate the link query, which now fails because the token is consumed.
    await new Promise(() => {});
  }

  if (data) {
    const { email } = data;
    return (
      <div className="grid gap-4">
        <h1 className="font-semibold text-lg">{email ? "Choose a password" : "Create the first admin"}</h1>
        <Form label={email ? "Save and log in" : "Create admin"} action={redeemLink}>
          <Field label="Email">
            <Input
              name="email"
              type="email"
              autoComplete="username"
              defaultValue={email ?? ""}
              readOnly={!!email}
              required
            />
          </Field>
          <NewPasswordField label="Password" />
        </Form>
        {email && <SingleSignOn />}
      </div>
    );
  }
  if (!error) return <Skeleton height={240} />;
  return (
    <div className="grid gap-4">
      <h1 className="font-semibold text-lg">This link does not work</h1>
      <p className="text-muted">{error.message}</p>
      <ButtonLink href="/login">Log in</ButtonLink>
    </div>
  );
}
