"use client";

import { type ReactNode, useState } from "react";
import { Form } from "#components/access/form.tsx";
import { fetchJson } from "#components/data/api.ts";
import { Button } from "#components/ui/button.tsx";
import { CodeBlock } from "#components/ui/code-block.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import { Checkbox, Field, Input, Select, Textarea, VersionField } from "#components/ui/field.tsx";
import type { StoredChannel } from "#lib/alerts/index.ts";
import { SEVERITIES } from "#lib/alerts/pure.ts";
import type { Versioned } from "#lib/util/index.ts";
import { UserError } from "#lib/util/pure.ts";
import { FilterListEditor } from "../filter-list-editor.tsx";
import { useChannels } from "../use-alerting.ts";
import { type ChannelField, type ChannelType, useChannelType, useChannelTypes } from "./kinds.ts";
import { TestButton, TestResult, useChannelTest } from "./test-button.tsx";

type SavedChannel = StoredChannel & { secret?: string };

function readHeader(line: string) {
  const [, name, value] = /^([^:]+):(.*)$/.exec(line) ?? [];
  if (!name || !value) throw new UserError("Write each header as Name: value, one a line.");
  return [name.trim(), value.trim()];
}

function readField({ format }: ChannelField, text: string) {
  if (format === "list") return text.split(/[\s,;]+/).filter(Boolean);
  return format === "headers" ? Object.fromEntries(text.split(/\s*\n\s*/).map(readHeader)) : text;
}

function readChannel(type: ChannelType, fields: ChannelField[], values: FormData) {
  const filled = fields.flatMap((field) => {
    const text = String(values.get(field.name)).trim();
    return text ? [[field.name, readField(field, text)]] : [];
  });
  return {
    name: values.get("name"),
    type,
    enabled: values.has("enabled"),
    ...(type !== "heartbeat" && { default_for: values.getAll("default_for") }),
    ...Object.fromEntries(filled),
  };
}

interface ChannelFieldProps {
  field: ChannelField;
  channel?: StoredChannel;
  /** The host of the URL has been edited, so saving drops the secrets that are bound to it. */
  isNewHost: boolean;
}

function ChannelFieldInput({ field, channel, isNewHost }: ChannelFieldProps) {
  const { name, label, hint, optional, format } = field;
  const [isOmitted, setOmitted] = useState(false);
  const hadSecret = channel?.stored_secrets.includes(name);
  const isDropped = hadSecret && isNewHost && field.bound_to_host;
  const hasStoredSecret = channel && hadSecret && !isDropped;
  const stored = (channel as Record<string, string | string[]> | undefined)?.[name];
  const props = {
    name,
    autoComplete: "off",
    spellCheck: false,
    required: isDropped ? !isOmitted : !optional && !hasStoredSecret,
    defaultValue: Array.isArray(stored) ? stored.join(", ") : stored,
    placeholder: hasStoredSecret
      ? `${name === "url" ? `${channel.target}/… ` : ""}(leave empty to keep)`
      : field.placeholder,
  };
  return (
    <>
      <Field
        label={optional && !isDropped ? `${label} (optional)` : label}
        hint={
          isDropped ? "The host has changed, and the stored value is never sent to another host. Enter it again." : hint
        }
      >
        {format === "headers" ? <Textarea rows={2} {...props} /> : <Input {...props} />}
      </Field>
      {isDropped && optional && (
        <Checkbox
          label="The new host does not need it"
          checked={isOmitted}
          onChange={(event) => setOmitted(event.target.checked)}
        />
      )}
    </>
  );
}

function ChannelForm({
  channel,
  onSaved,
}: {
  channel?: Versioned<StoredChannel>;
  onSaved: (saved: SavedChannel) => void;
}) {
  const [type, setType] = useState(channel?.type ?? "slack");
  const [isNewHost, setNewHost] = useState(false);
  const [filters, setFilters] = useState((channel && "filter" in channel && channel.filter) || []);
  const channelTypes = useChannelTypes();
  const fields = useChannelType(type)?.fields ?? [];
  const others = useChannels().data?.channels ?? [];
  const getDefaultSeverities = (other: StoredChannel) => (other.type === "heartbeat" ? [] : other.default_for);
  const covered = others
    .filter((other) => other.enabled && !("filter" in other && other.filter?.length))
    .flatMap(getDefaultSeverities);
  // A new channel defaults to the severities that no other covers, so the first one receives every rule.
  const [defaults] = useState(
    channel ? getDefaultSeverities(channel) : SEVERITIES.filter((severity) => !covered.includes(severity)),
  );

  function detectNewHost({ target }: { target: EventTarget }) {
    if (!(target instanceof HTMLInputElement) || target.name !== "url") return;
    const url = URL.parse(target.value.trim());
    setNewHost(url !== null && `${url.protocol}//${url.host}` !== channel?.target);
  }

  async function saveChannel(values: FormData) {
    const path = channel ? `/api/v1/channels/${channel.id}` : "/api/v1/channels";
    onSaved(
      await fetchJson<SavedChannel>(path, {
        method: channel ? "PUT" : "POST",
        body: {
          ...readChannel(type, fields, values),
          ...(type !== "heartbeat" && filters.length > 0 && { filter: filters }),
          ...(channel && { version: values.get("version") }),
        },
      }),
    );
  }

  return (
    <Form label="Save channel" action={saveChannel}>
      <VersionField version={channel?.version} />
      <div className="grid grid-cols-2 gap-3">
        <Field label="Type">
          <Select
            value={type}
            disabled={Boolean(channel)}
            onChange={(event) => setType(event.target.value as ChannelType)}
          >
            {channelTypes.map(({ type: value, label }) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </Select>
        </Field>
        <Field label="Name">
          <Input name="name" required placeholder="on-call" defaultValue={channel?.name} />
        </Field>
      </div>
      <div className="contents" onInput={detectNewHost}>
        {fields.map((field) => (
          <ChannelFieldInput key={type + field.name} field={field} channel={channel} isNewHost={isNewHost} />
        ))}
      </div>
      {type !== "heartbeat" && <FilterListEditor filters={filters} onChange={setFilters} />}
      {type !== "heartbeat" && (
        <fieldset>
          <legend className="font-medium text-xs">{filters.length > 0 ? "Severities" : "Default for"}</legend>
          <div className="flex flex-wrap gap-x-4 py-1">
            {SEVERITIES.map((severity) => (
              <Checkbox
                key={severity}
                name="default_for"
                value={severity}
                label={severity}
                defaultChecked={defaults.includes(severity)}
              />
            ))}
          </div>
          <p className="text-muted text-xs">
            It receives the rules of these severities that name no channel.
            {filters.length > 0 && " With none selected, it receives every severity."}
          </p>
        </fieldset>
      )}
      <Checkbox name="enabled" label="On" defaultChecked={channel?.enabled ?? true} />
    </Form>
  );
}

function CreatedChannel({ saved, onClose }: { saved: SavedChannel; onClose: () => void }) {
  const test = useChannelTest(saved);
  return (
    <div className="grid gap-3">
      {saved.secret && (
        <>
          <p>Copy its signing secret now, to verify notifications with. It cannot be shown again.</p>
          <CodeBlock code={saved.secret} />
        </>
      )}
      <p>Send a test to see that notifications arrive.</p>
      <TestResult test={test} />
      <div className="flex justify-end gap-2">
        <TestButton test={test} />
        <Button variant="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </div>
  );
}

/** Edits `channel`, or creates one. Its children are given the function that opens it. */
export function ChannelDialog({
  channel,
  children,
}: {
  channel?: Versioned<StoredChannel>;
  children: (open: () => void) => ReactNode;
}) {
  const [open, setOpen] = useState(false);
  const [created, setCreated] = useState<SavedChannel>();
  const closeDialog = () => {
    setOpen(false);
    setCreated(undefined);
  };
  const title = created ? `${created.name} is saved` : channel ? `Edit ${channel.name}` : "New channel";
  return (
    <>
      {children(() => setOpen(true))}
      <Dialog title={title} open={open} onOpenChange={closeDialog}>
        {created ? (
          <CreatedChannel saved={created} onClose={closeDialog} />
        ) : (
          <ChannelForm
            channel={channel}
            onSaved={(saved) => (channel && !saved.secret ? closeDialog() : setCreated(saved))}
          />
        )}
      </Dialog>
    </>
  );
}
