"use client";

import { useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { Button, ButtonLink } from "#components/ui/button.tsx";
import { EmptyState } from "#components/ui/states.tsx";
import { useFilter } from "#components/view/use-filter.ts";
import { DAY } from "#lib/util/pure.ts";
import { useDashboard } from "./use-dashboard.ts";

/** The empty state for a range and filter that match no records, with actions that widen them. */
export function NoMatch({ what = "traffic" }: { what?: string }) {
  const { filtered, range, showLast } = useDashboard();
  const hasAllTenantAccess = useHasAllTenantAccess();
  const { clear } = useFilter();
  const actions = (
    <>
      {filtered && <Button onClick={clear}>Clear filters</Button>}
      {range.to - range.from < 30 * DAY ? (
        <Button onClick={() => showLast("30d")}>Show the last 30 days</Button>
      ) : (
        hasAllTenantAccess && <ButtonLink href="/sources">Check the sources</ButtonLink>
      )}
    </>
  );
  return <EmptyState title={filtered ? `No ${what} for these filters` : `No ${what} in this range`} action={actions} />;
}
