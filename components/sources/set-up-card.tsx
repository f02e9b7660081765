"use client";

import { parseAsString, useQueryState } from "nuqs";
import { useState } from "react";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { fetchJson } from "#components/data/api.ts";
import { useAction } from "#components/data/use-api.ts";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Code, CodeBlock } from "#components/ui/code-block.tsx";
import { useCommandPrefix } from "#components/ui/command.tsx";
import { FormError } from "#components/ui/field.tsx";
import { Tabs } from "#components/ui/tabs.tsx";
import { renderClientInstallCommands, SENDER_SETUPS, type SenderSetup } from "#lib/sources/pure.ts";

const PLACEHOLDER = "YOUR_INGEST_KEY";

interface SnippetProps {
  setUp: SenderSetup;
  createdKey: string | undefined;
  onKeyCreated(key: string): void;
}

function Snippet({ setUp: { id, name, note, renderSnippet }, createdKey, onKeyCreated }: SnippetProps) {
  const isAdmin = useCurrentUser().hasPermission("admin");
  const commandPrefix = useCommandPrefix();
  const createKeyMutation = useAction(async () =>
    onKeyCreated((await fetchJson<{ key: string }>("/api/v1/keys", { body: { name, scopes: ["ingest"] } })).key),
  );
  const key = createdKey ?? PLACEHOLDER;
  const code = renderSnippet(location.origin, key).replace(/^( *)loadline(?= \w)/gm, `$1${commandPrefix}`);
  return (
    <div className="grid gap-3">
      <div className="flex flex-wrap items-center justify-between gap-x-6 gap-y-2">
        <p className="max-w-3xl text-muted">{note}</p>
        {isAdmin && code.includes(PLACEHOLDER) && (
          <Button disabled={createKeyMutation.isPending} onClick={() => createKeyMutation.mutate()}>
            Fill in a new key
          </Button>
        )}
      </div>
      <FormError error={createKeyMutation.error} />
      {id === "client" && <CodeBlock code={renderClientInstallCommands(location.origin, key)} />}
      <CodeBlock code={code} />
      {createdKey && code.includes(createdKey) && (
        <p role="status">Copy this now: the key cannot be shown again. It can only send records.</p>
      )}
      {!isAdmin && code.includes(PLACEHOLDER) && (
        <p className="text-muted">
          Ask an admin for a key to put in place of <Code>{PLACEHOLDER}</Code>.
        </p>
      )}
    </div>
  );
}

export function SetUpCard() {
  const [sender, setSender] = useQueryState("sender", parseAsString.withDefault("client"));
  // Kept here because an inactive tab is unmounted, and a key cannot be shown again.
  const [createdKey, setCreatedKey] = useState<string>();
  const tabs = SENDER_SETUPS.map((setUp) => ({
    value: setUp.id,
    label: setUp.name,
    content: <Snippet setUp={setUp} createdKey={createdKey} onKeyCreated={setCreatedKey} />,
  }));
  return (
    <Card title="Connect a sender">
      <Tabs label="Senders" tabs={tabs} value={sender} onValueChange={setSender} />
    </Card>
  );
}
