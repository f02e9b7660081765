"use client";

import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { Notice } from "#components/ui/badge.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import type { RuleUpdate } from "#lib/alerts/index.ts";
import { describeExpression } from "#lib/alerts/pure.ts";
import { useAlertAccess } from "./use-alerting.ts";

/** Offers the new version of each built-in rule that an upgrade kept because it had been edited. */
export function RuleUpdateNotices() {
  const { canEdit } = useAlertAccess();
  const updates = useApi<{ rule_updates: RuleUpdate[] }>("/api/v1/rule-updates", { enabled: canEdit }).data
    ?.rule_updates;
  return updates?.map(({ id, name, rule }) => {
    const resolveUpdate = (accept: boolean) => () => fetchJson(`/api/v1/rule-updates/${id}`, { body: { accept } });
    return (
      <div key={id} className="px-4 pb-3">
        <Notice tone="accent">
          <div className="flex flex-wrap items-center gap-x-3 gap-y-1">
            <p className="wrap-anywhere w-full">
              “{name}” was edited, so the upgrade kept it. Its new version: {rule.description}
            </p>
            <ConfirmButton label="Replace" variant="secondary" title={`Replace ${name}?`} action={resolveUpdate(true)}>
              Your edits are lost, except its channels and whether it is on. It will fire when:{" "}
              {describeExpression(rule.when)}.
            </ConfirmButton>
            <ConfirmButton label="Keep mine" title={`Keep ${name} as it is?`} action={resolveUpdate(false)}>
              This version will not be offered again.
            </ConfirmButton>
          </div>
        </Notice>
      </div>
    );
  });
}
