"use client";

import { useRouter } from "next/navigation";
import { useId, useMemo, useState } from "react";
import { fetchJson } from "#components/data/api.ts";
import { useAction } from "#components/data/use-api.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Button, ButtonLink } from "#components/ui/button.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { Checkbox, Field, FormError, Input } from "#components/ui/field.tsx";
import { Page } from "#components/ui/page.tsx";
import { useLeavePrompt } from "#components/view/use-leave-prompt.ts";
import type { Rule } from "#lib/alerts/pure.ts";
import { buildPageLink } from "#lib/model/index.ts";
import { useAlertAccess } from "../use-alerting.ts";
import { createDraft, type RuleDraft, UNNAMED_RULE, validateDraft } from "./draft.ts";
import { AboutSection, ThenSection, WhenSection } from "./rule-form.tsx";
import { RulePreview } from "./rule-preview.tsx";

export const RULES_PAGE = { href: "/alerts/rules", label: "Rules" };

interface EditorProps {
  initial: Rule;
  /** That of the saved rule; without it, saving creates one. */
  id?: string;
  version?: string;
  /** Shown above the form. */
  warning?: string | null;
}

export function RuleEditor({ initial, id, version, warning }: EditorProps) {
  const router = useRouter();
  const { canEdit } = useAlertAccess();
  const [original] = useState(() =>
    createDraft({ ...initial, name: !id && initial.name === UNNAMED_RULE ? "" : initial.name }),
  );
  const [draft, setDraft] = useState(original);
  const { rule, errors } = useMemo(() => validateDraft(draft), [draft]);
  const path = id ? `/api/v1/rules/${id}` : "/api/v1/rules";
  const returnToList = () => router.push(RULES_PAGE.href);
  const save = useAction((body: Rule) =>
    fetchJson(path, { method: id ? "PUT" : "POST", body: { ...body, version } }).then(returnToList),
  );
  useLeavePrompt(canEdit && draft !== original && !save.isSuccess);
  // The form holds only the name: it must not contain the dialogs' forms, whose submit events would reach it.
  const form = useId();
  const section = { draft, errors, change: (fields: Partial<RuleDraft>) => setDraft({ ...draft, ...fields }) };

  const actions = canEdit && id && (
    <>
      <ButtonLink
        href={buildPageLink(
          "/alerts/rules/new",
          {},
          { rule: JSON.stringify({ ...(rule ?? initial), name: `${initial.name} (copy)` }) },
        )}
      >
        Duplicate
      </ButtonLink>
      <ConfirmButton
        label="Delete"
        variant="danger"
        size="md"
        title={`Delete ${initial.name}?`}
        action={() => fetchJson(path, { method: "DELETE" }).then(returnToList)}
      >
        Its open alerts close. Their history stays.
      </ConfirmButton>
    </>
  );
  return (
    <Page title={id ? initial.name : "New rule"} parent={RULES_PAGE} actions={actions}>
      {warning && <Notice tone="warn">{warning}</Notice>}
      <div className="grid items-start gap-4 xl:grid-cols-[minmax(0,6fr)_minmax(0,5fr)]">
        <div className="grid min-w-0 gap-4">
          <form
            id={form}
            className="flex items-start gap-4"
            onSubmit={(event) => {
              event.preventDefault();
              if (rule) save.mutate(rule);
            }}
          >
            <Field label="Name" className="grow" error={errors.find((error) => error.path === "name")?.message}>
              <Input
                required
                pattern=".*\S.*"
                maxLength={200}
                placeholder="What is wrong, in a few words"
                value={draft.name}
                onChange={(event) => section.change({ name: event.target.value })}
              />
            </Field>
            <Checkbox
              label="On"
              className="mt-6"
              checked={draft.enabled}
              onChange={(event) => section.change({ enabled: event.target.checked })}
            />
          </form>
          <WhenSection {...section} />
          <ThenSection {...section} id={id} />
          <AboutSection {...section} />
        </div>
        <RulePreview rule={rule} />
      </div>
      <div className="sticky bottom-0 z-20 -mx-3 -mb-12 flex flex-wrap items-center gap-2 border-t bg-canvas px-3 py-2.5 sm:-mx-6 sm:px-6">
        {canEdit ? (
          <>
            <Button type="submit" form={form} variant="primary" disabled={!rule || save.isPending}>
              Save rule
            </Button>
            <ButtonLink href={RULES_PAGE.href}>Cancel</ButtonLink>
            <FormError error={rule ? save.error : "Fix what is marked in red to save."} />
          </>
        ) : (
          <p className="text-muted">You can try changes here. Saving takes an editor or admin.</p>
        )}
      </div>
    </Page>
  );
}
