"use client";

import { useCurrentUser } from "#components/access/use-current-user.ts";
import { useApi } from "#components/data/use-api.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Card } from "#components/ui/card.tsx";
import { Code, CodeBlock } from "#components/ui/code-block.tsx";
import { Command } from "#components/ui/command.tsx";
import { Link } from "#components/ui/link.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { RelativeTime } from "#components/ui/time.tsx";
import type { SourceSummary } from "#lib/sources/index.ts";
import { SECOND } from "#lib/util/pure.ts";

// Uses a separate account, so that the example's limits are never applied to a real pool.
const EXAMPLE = `{
  "provider": "openai", "model": "gpt-4o-mini", "account": "example", "tenant": "example",
  "status": 200, "input_tokens": 1200, "output_tokens": 300, "latency_ms": 850, "queue_delay_ms": 40,
  "headers": {"x-ratelimit-limit-tokens": "30000", "x-ratelimit-remaining-tokens": "28800"}
}`;

const buildCurlCommand = (key: string) =>
  `curl ${location.origin}/api/v1/ingest \\\n  -H "Authorization: Bearer ${key}" \\\n  -H 'Content-Type: application/json' \\\n  -d '${EXAMPLE}'`;

/** Shows the latest rejection, if there is one: with no records stored, it explains why. */
function IngestStatus() {
  const { currentUser } = useCurrentUser();
  const { data } = useApi<{ sources: SourceSummary[] }>("/api/v1/sources", {
    refresh: 2 * SECOND,
    enabled: Boolean(currentUser && !currentUser.tenants),
  });
  const rejection = data?.sources[0]?.rejections[0];
  return (
    <div role="status" className="grid gap-3">
      {rejection && (
        <Notice tone="warn">
          A record was rejected <RelativeTime value={rejection.at} />: {rejection.message}
        </Notice>
      )}
      <p className="flex items-center gap-2">
        <span className="size-2 shrink-0 rounded-full bg-accent motion-safe:animate-pulse" />
        Waiting for a record. The charts appear as soon as one arrives.
      </p>
    </div>
  );
}

export function FirstRecord() {
  const isAdmin = useCurrentUser().hasPermission("admin");
  const keyQuery = useApi<{ key: string }>("/api/v1/keys/first-record", { body: {}, enabled: isAdmin });
  return (
    <Card className="mx-auto mt-[6vh] w-full max-w-4xl">
      <div className="grid gap-4 sm:p-4">
        <div>
          <h2 className="font-semibold text-base">Send your first record</h2>
          <p className="text-muted">
            {isAdmin ? (
              "Paste this into a terminal. It holds a key that can only send records."
            ) : (
              <>
                Ask an admin for an ingest key, put it in <Code>LOADLINE_KEY</Code>, and paste this into a terminal.
              </>
            )}
          </p>
        </div>
        {isAdmin ? (
          <QueryBoundary query={keyQuery} height={186}>
            {({ key }) => <CodeBlock code={buildCurlCommand(key)} />}
          </QueryBoundary>
        ) : (
          <CodeBlock code={buildCurlCommand("$LOADLINE_KEY")} />
        )}
        <IngestStatus />
        <p className="border-t pt-4 text-muted">
          For real traffic,{" "}
          <Link href="/sources" className="link">
            connect a gateway, an SDK or OpenTelemetry
          </Link>
          . To look around first, run <Command>demo</Command>.
        </p>
      </div>
    </Card>
  );
}
