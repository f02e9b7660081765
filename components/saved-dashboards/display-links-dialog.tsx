"use client";

import { Link2 } from "lucide-react";
import { useState } from "react";
import { Form } from "#components/access/form.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { Button } from "#components/ui/button.tsx";
import { CodeBlock } from "#components/ui/code-block.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import { Field, Input } from "#components/ui/field.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { Time } from "#components/ui/time.tsx";
import type { DisplayLink } from "#lib/query/pure.ts";

const PATH = "/api/v1/display-links";

function DisplayLinks({ dashboardId }: { dashboardId: string }) {
  const query = useApi<{ display_links: DisplayLink[] }>(PATH);
  const [token, setToken] = useState<string>();
  const createLink = async (values: FormData) =>
    setToken(
      (await fetchJson<{ token: string }>(PATH, { body: { name: values.get("name"), dashboard: dashboardId } })).token,
    );
  const renderLink = ({ id, name, created_by, created_at }: DisplayLink) => (
    <li key={id} className="flex items-center justify-between gap-3 py-2">
      <div className="wrap-anywhere">
        <p className="font-medium">{name}</p>
        <p className="text-muted text-xs">
          {created_by}, <Time value={created_at} />
        </p>
      </div>
      <ConfirmButton
        label="Revoke"
        title={`Revoke ${name}?`}
        action={() => fetchJson(`${PATH}/${id}`, { method: "DELETE" })}
      >
        Screens that use it go blank at their next refresh.
      </ConfirmButton>
    </li>
  );
  return (
    <div className="grid gap-3">
      {token ? (
        <div role="status" className="grid gap-3">
          <p>Copy the link now. It is not shown again.</p>
          <CodeBlock code={`${location.origin}/display#${token}`} />
        </div>
      ) : (
        <Form label="Create link" action={createLink}>
          <Field label="Where it is used">
            <Input name="name" required maxLength={200} placeholder="Office wall" />
          </Field>
        </Form>
      )}
      <QueryBoundary query={query} height={48}>
        {({ display_links }) => (
          <ul className="divide-y">
            {display_links.filter(({ dashboard }) => dashboard === dashboardId).map(renderLink)}
          </ul>
        )}
      </QueryBoundary>
    </div>
  );
}

export function DisplayLinksDialog({ dashboardId }: { dashboardId: string }) {
  const trigger = (
    <Button>
      <Link2 />
      <span className="max-sm:sr-only">Display links</span>
    </Button>
  );
  return (
    <Dialog
      title="Display links"
      description="Anyone with a link sees this dashboard with its saved range and filter, and nothing else. It needs no login."
      trigger={trigger}
    >
      <DisplayLinks dashboardId={dashboardId} />
    </Dialog>
  );
}
