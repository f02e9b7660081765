"use client";

import { useDimensions } from "#components/data/use-dimensions.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Checkbox, Field, Input, Select, Textarea } from "#components/ui/field.tsx";
import { Term } from "#components/ui/hint.tsx";
import {
  getNotificationGroupLabels,
  isSignal,
  listConditions,
  receivesRule,
  SEVERITIES,
  type Severity,
  SIGNALS,
  usesSignals,
} from "#lib/alerts/pure.ts";
import { DIMENSIONS, type Dimension } from "#lib/model/index.ts";
import { ChannelDialog } from "../channels/channel-dialog.tsx";
import { CountInput, DurationInput } from "../quantity-input.tsx";
import { useAlertAccess, useChannels, useRules } from "../use-alerting.ts";
import { BranchEditor } from "./branch-editor.tsx";
import { buildWhen, type DraftBranch, type DraftError, type RuleDraft } from "./draft.ts";
import { FilterEditor } from "./filter-editor.tsx";
import { ChipSelect, DraftErrors, SentenceLine } from "./sentence.tsx";

const SUBJECT_LABELS = {
  quota: "daily quota",
  growth: "pool",
  slo: "group of the SLO",
  budget: "budget",
  sender: "sender",
  sampler: "queue",
};

interface SectionProps {
  draft: RuleDraft;
  errors: DraftError[];
  change: (fields: Partial<RuleDraft>) => void;
}

const filterErrors = (errors: DraftError[], ...fields: (keyof RuleDraft)[]) =>
  errors.filter(({ path }) => fields.some((field) => field === path.split(".")[0]));

export function WhenSection({ draft, errors, change }: SectionProps) {
  const signal = listConditions(buildWhen(draft.root))
    .map(({ metric }) => metric)
    .find(isSignal);
  const dimensions = useDimensions(DIMENSIONS);
  const buildGrouping = (group_by: Dimension[]) => ({
    group_by,
    notify_by: draft.notify_by?.filter((label) => group_by.includes(label)),
  });
  // A present state brings its own labels.
  const setRoot = (root: DraftBranch) =>
    change({ root, ...(!signal && usesSignals({ when: buildWhen(root) }) && buildGrouping([])) });
  const window = (
    <>
      {signal ? "of these hold, if reported within" : "of these hold over the last"}
      <DurationInput wholeMinutes label="Window" value={draft.window} onChange={(text) => change({ window: text })} />
    </>
  );
  return (
    <Card title="When">
      <div className="grid gap-2">
        <SentenceLine errors={filterErrors(errors, "group_by", "filter")}>
          {signal || draft.group_by.length > 0 ? "For each" : "For"}
          {signal ? (
            <span className="font-medium">{SUBJECT_LABELS[SIGNALS[signal].subject]}</span>
          ) : (
            <ChipSelect
              label="Group by a label"
              values={draft.group_by}
              options={dimensions}
              none="all traffic together"
              onChange={(labels) => change(buildGrouping(labels))}
            />
          )}
          {Object.keys(draft.filter).length > 0 && "where"}
          <FilterEditor filter={draft.filter} onChange={(filter) => change({ filter })} />
        </SentenceLine>
        <BranchEditor
          branch={draft.root}
          path="when"
          depth={0}
          window={draft.window}
          errors={errors}
          before="fire when"
          after={window}
          onChange={setRoot}
        />
        <DraftErrors errors={errors.filter(({ path }) => path === "when")} />
        <SentenceLine errors={filterErrors(errors, "for")}>
          and have held for
          <DurationInput label="Time before firing" value={draft.for} onChange={(text) => change({ for: text })} />
        </SentenceLine>
        <SentenceLine errors={filterErrors(errors, "keep_firing_for")}>
          Resolve once they have not held for
          <DurationInput
            label="Time before resolving"
            value={draft.keep_firing_for}
            onChange={(text) => change({ keep_firing_for: text })}
          />
        </SentenceLine>
        {!signal && (
          <SentenceLine errors={filterErrors(errors, "min_attempts")}>
            <Term meaning="One failure in two attempts is 50%, and means little. With fewer attempts in its window, a condition on a ratio is not met.">
              Evaluate a ratio
            </Term>
            only on
            <CountInput
              label="Minimum attempts"
              value={draft.min_attempts}
              onChange={(min_attempts) => change({ min_attempts })}
            />
            attempts or more
          </SentenceLine>
        )}
      </div>
    </Card>
  );
}

export function ThenSection({ draft, errors, change, id }: SectionProps & { id?: string }) {
  const { canEdit } = useAlertAccess();
  const channels = useChannels().data?.channels;
  const others = useRules().data?.rules.filter((rule) => rule.id !== id) ?? [];
  const receivers = channels?.filter((channel) => receivesRule(channel, draft)).map(({ name }) => name);
  return (
    <Card title="Then">
      <div className="grid gap-2">
        <SentenceLine errors={filterErrors(errors, "channels")}>
          Send it as
          <Select
            aria-label="Severity"
            className="field-sizing-content"
            value={draft.severity}
            onChange={(event) => change({ severity: event.target.value as Severity })}
          >
            {SEVERITIES.map((severity) => (
              <option key={severity}>{severity}</option>
            ))}
          </Select>
          to
          <ChipSelect
            label="Name a channel"
            values={draft.channels}
            options={channels?.filter(({ type }) => type !== "heartbeat").map(({ name }) => name) ?? []}
            none={`the default channels${receivers?.length ? ` (${receivers.join(", ")})` : ""}`}
            onChange={(names) => change({ channels: names })}
          />
        </SentenceLine>
        <ChannelDialog>
          {(create) =>
            receivers?.length === 0 && (
              <Notice tone="warn">
                No channel would receive this rule:{" "}
                {draft.channels.length > 0
                  ? "those that it names are off."
                  : `none is the default for ${draft.severity}.`}{" "}
                {canEdit && (
                  <Button size="sm" onClick={create}>
                    Add a channel
                  </Button>
                )}
              </Notice>
            )
          }
        </ChannelDialog>
        {(draft.group_by.length > 0 || draft.notify_by) && (
          <SentenceLine errors={filterErrors(errors, "notify_by")}>
            in one notification for {getNotificationGroupLabels(draft).length > 0 && "each"}
            <ChipSelect
              label="Split notifications by a label"
              values={getNotificationGroupLabels(draft) as Dimension[]}
              options={draft.group_by}
              none="all of its alerts"
              onChange={(notify_by) => change({ notify_by })}
            />
          </SentenceLine>
        )}
        <SentenceLine errors={filterErrors(errors, "repeat_interval")}>
          Repeat every
          <DurationInput
            wholeMinutes
            label="Repeat interval"
            value={draft.repeat_interval}
            onChange={(repeat_interval) => change({ repeat_interval })}
          />
          until someone acknowledges
        </SentenceLine>
        <SentenceLine errors={filterErrors(errors, "inhibited_by")}>
          <Term meaning="While one of these rules fires for the same labels, or for the pool that is throttling this group, this rule's alert sends nothing.">
            Inhibited by
          </Term>
          <ChipSelect
            label="Add an inhibiting rule"
            values={draft.inhibited_by}
            options={others.map(({ name }) => name)}
            none="none"
            onChange={(inhibited_by) => change({ inhibited_by })}
          />
        </SentenceLine>
        <Checkbox
          label="Send nothing if its incident has already paged, as the built-in rules do"
          checked={draft.join_incidents ?? false}
          onChange={(event) => change({ join_incidents: event.target.checked || undefined })}
        />
      </div>
    </Card>
  );
}

export function AboutSection({ draft, errors, change }: SectionProps) {
  return (
    <Card title="Details">
      <div className="grid gap-3">
        <Field label="Description" hint="It goes into each notification.">
          <Textarea
            rows={2}
            maxLength={2000}
            value={draft.description}
            onChange={(event) => change({ description: event.target.value })}
          />
        </Field>
        <Field
          label="Runbook URL"
          error={filterErrors(errors, "runbook_url").length > 0 ? "Enter an http or https address" : null}
        >
          <Input
            inputMode="url"
            placeholder="https://"
            value={draft.runbook_url ?? ""}
            onChange={(event) => change({ runbook_url: event.target.value.trim() || undefined })}
          />
        </Field>
        <SentenceLine errors={filterErrors(errors, "every")}>
          <Checkbox
            label={draft.every === undefined ? "Evaluate less often than every few seconds" : "Evaluate only every"}
            checked={draft.every !== undefined}
            onChange={(event) => change({ every: event.target.checked ? "1m" : undefined })}
          />
          {draft.every !== undefined && (
            <DurationInput
              label="Time between evaluations"
              value={draft.every}
              onChange={(every) => change({ every })}
            />
          )}
        </SentenceLine>
      </div>
    </Card>
  );
}
