"use client";

import { useQuery } from "@tanstack/react-query";
import { useParams, useSearchParams } from "next/navigation";
import { fetchJson } from "#components/data/api.ts";
import { Page } from "#components/ui/page.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import type { ListedRule } from "#lib/alerts/index.ts";
import { type Rule, ruleSchema } from "#lib/alerts/pure.ts";
import type { Versioned } from "#lib/util/index.ts";
import { validateInput } from "#lib/util/pure.ts";
import { NEW_RULE_TEMPLATE } from "./draft.ts";
import { RULES_PAGE, RuleEditor } from "./rule-editor.tsx";

/** `?rule=` holds some of a rule's fields as JSON. The rest are those that a new rule starts with. */
function readLinkedRule(linked: string | null): { initial: Rule; warning?: string } {
  try {
    const fields = linked ? { group_by: [], ...JSON.parse(linked) } : {};
    return { initial: validateInput(ruleSchema, { ...NEW_RULE_TEMPLATE, ...fields }) };
  } catch (error) {
    return {
      initial: ruleSchema.parse(NEW_RULE_TEMPLATE),
      warning: `The rule in this link could not be used, so this is a fresh one. ${(error as Error).message}`,
    };
  }
}

export function NewRulePage() {
  const linked = useSearchParams().get("rule");
  return <RuleEditor key={linked} {...readLinkedRule(linked)} />;
}

export function EditRulePage() {
  const { id } = useParams<{ id: string }>();
  // Never cached: saving a form filled from a stale copy would revert newer changes.
  const query = useQuery({
    queryKey: ["rule to edit", id],
    queryFn: () => fetchJson<Versioned<ListedRule>>(`/api/v1/rules/${id}`),
    staleTime: "static",
    gcTime: 0,
  });
  if (!query.data) {
    return (
      <Page title="Rule" parent={RULES_PAGE}>
        <QueryBoundary query={query} height={480}>
          {() => null}
        </QueryBoundary>
      </Page>
    );
  }
  const { id: savedId, created_at, updated_at, error, receivers, version, ...rule } = query.data;
  return (
    <RuleEditor
      key={id}
      id={savedId}
      version={version}
      initial={rule}
      warning={error && `Its latest evaluation failed: ${error}`}
    />
  );
}
