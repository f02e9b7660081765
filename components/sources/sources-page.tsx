"use client";

import { useCurrentUser } from "#components/access/use-current-user.ts";
import { useApi } from "#components/data/use-api.ts";
import { LabelsCard } from "#components/labels/labels-card.tsx";
import { Card } from "#components/ui/card.tsx";
import { Page } from "#components/ui/page.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import type { SourceSummary } from "#lib/sources/index.ts";
import { SECOND } from "#lib/util/pure.ts";
import { ImportHistory } from "./import-history.tsx";
import { SetUpCard } from "./set-up-card.tsx";
import { SourceRow } from "./source-row.tsx";
import { UploadCard } from "./upload-card.tsx";

function Senders() {
  const sources = useApi<{ sources: SourceSummary[]; format_titles: Record<string, string> }>("/api/v1/sources", {
    refresh: 3 * SECOND,
  });
  return (
    <Card title="Senders" description="One for each API key and format. Counts cover the last day." flush>
      <QueryBoundary query={sources}>
        {({ sources, format_titles }) =>
          sources.length === 0 ? (
            <EmptyState title="Nothing has been sent yet">
              Connect a sender below. It shows here within seconds.
            </EmptyState>
          ) : (
            <ul>
              {sources.map((source) => (
                <SourceRow
                  key={`${source.key_id} ${source.format}`}
                  source={source}
                  formatTitle={format_titles[source.format] ?? source.format}
                />
              ))}
            </ul>
          )
        }
      </QueryBoundary>
    </Card>
  );
}

export function SourcesPage() {
  const { currentUser, hasPermission } = useCurrentUser();
  return (
    <Page title="Sources" description="Who sends records, what they leave out, and how to connect another.">
      {currentUser && !currentUser.tenants && <Senders />}
      <LabelsCard />
      <SetUpCard />
      {hasPermission("ingest") && <UploadCard />}
      <ImportHistory />
    </Page>
  );
}
