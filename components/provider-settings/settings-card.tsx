"use client";

import { useQueryState } from "nuqs";
import type { ReactNode } from "react";
import { Form } from "#components/access/form.tsx";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { ManagedBadge } from "#components/configuration/managed-badge.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import { VersionField } from "#components/ui/field.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import type { SavedSetting, SettingKind } from "#lib/settings/pure.ts";
import type { Versioned } from "#lib/util/index.ts";

const MAX_SHOWN_WARNINGS = 5;

export const useSavedSettings = <Kind extends SettingKind>(kind: Kind) =>
  useApi<Record<Kind, (Versioned<SavedSetting<Kind>> & { warning: string | null })[]>>(`/api/v1/${kind}`);

/** A form's fields by name; one that was left blank is `null`. */
export interface FormReader {
  getText(name: string): string | null;
  getNumber(name: string): number | null;
}

function createFormReader(values: FormData): FormReader {
  const text = (name: string) => String(values.get(name) ?? "").trim() || null;
  return { getText: text, getNumber: (name) => (text(name) === null ? null : Number(text(name))) };
}

interface SettingsCardProps<Kind extends SettingKind> {
  kind: Kind;
  title: string;
  /** The singular noun for one setting. */
  noun: string;
  description: string;
  /** Describes the behaviour when no setting exists; also shown before one is removed. */
  defaultBehavior: string;
  columns: Column<SavedSetting<Kind>>[];
  /** The fields that identify a setting. */
  getKey: (saved: SavedSetting<Kind>) => Record<string, string | null>;
  /** `requestedName` is the name in the URL, used to prefill the form if no such setting exists. */
  renderFields: (saved: SavedSetting<Kind> | undefined, requestedName: string) => ReactNode;
  toBody: (form: FormReader, saved?: SavedSetting<Kind>) => object;
  children?: ReactNode;
}

/** One kind of setting. Its form is opened by the URL: `?limits=` for a new one, `?limits=NAME` for that one. */
export function SettingsCard<Kind extends SettingKind>(props: SettingsCardProps<Kind>) {
  const { kind, title, noun, description, defaultBehavior, columns, getKey, renderFields, toBody, children } = props;
  const query = useSavedSettings(kind);
  const editable = useCurrentUser().hasPermission("edit");
  const [openName, setOpenName] = useQueryState(kind);
  const path = `/api/v1/${kind}`;
  const getKeyEntries = (saved: SavedSetting<Kind>) =>
    Object.entries(getKey(saved)).filter((field): field is [string, string] => field[1] !== null);
  const getSettingName = (saved: SavedSetting<Kind>) =>
    getKeyEntries(saved)
      .map(([, value]) => value)
      .join(" ");
  const edited = query.data?.[kind].find((saved) => getSettingName(saved) === openName);
  const unmatched = query.data?.[kind].filter(({ warning }) => warning) ?? [];

  const markedColumns = columns.map((column, index) => ({
    ...column,
    cell: (saved: SavedSetting<Kind>) => (
      <>
        {column.cell(saved)}
        {index === 0 && <ManagedBadge section={kind} name={getSettingName(saved)} />}
      </>
    ),
  }));
  const actions: Column<SavedSetting<Kind>> = {
    key: "actions",
    header: "",
    numeric: true,
    className: "w-0",
    cell: (saved) => (
      <>
        <Button variant="ghost" size="sm" onClick={() => setOpenName(getSettingName(saved))}>
          Edit
        </Button>
        <ConfirmButton
          label="Remove"
          title={`Remove the ${noun} for ${getSettingName(saved)}?`}
          action={() => fetchJson(`${path}?${new URLSearchParams(getKeyEntries(saved))}`, { method: "DELETE" })}
        >
          {defaultBehavior}
        </ConfirmButton>
      </>
    ),
  };
  const saveSetting = async (values: FormData) => {
    await fetchJson(`${path}?replace=${edited !== undefined}`, {
      body: { ...toBody(createFormReader(values), edited), version: values.get("version") },
    });
    await setOpenName(null);
  };

  return (
    <Card
      title={title}
      description={description}
      actions={editable && <Button onClick={() => setOpenName("")}>Add {noun}</Button>}
      flush
    >
      {children}
      {unmatched.length > 0 && (
        <div className="px-4 pb-3">
          <Notice tone="warn">
            {unmatched.slice(0, MAX_SHOWN_WARNINGS).map((saved) => (
              <p key={getSettingName(saved)}>
                <span className="font-medium">{getSettingName(saved)}:</span> {saved.warning}
              </p>
            ))}
            {unmatched.length > MAX_SHOWN_WARNINGS && <p>And {unmatched.length - MAX_SHOWN_WARNINGS} more.</p>}
          </Notice>
        </div>
      )}
      <QueryBoundary query={query} height={44}>
        {(response) => (
          <Table
            stacked={columns.length > 2}
            label={title}
            columns={editable ? [...markedColumns, actions] : markedColumns}
            rows={response[kind]}
            rowKey={getSettingName}
            empty={<p className="border-t px-4 py-3 text-muted">None. {defaultBehavior}</p>}
          />
        )}
      </QueryBoundary>
      <Dialog
        title={`${edited ? "Edit" : "Add"} ${noun}`}
        open={editable && openName !== null && query.data !== undefined}
        onOpenChange={() => setOpenName(null)}
      >
        <Form label="Save" action={saveSetting}>
          <VersionField version={edited?.version} />
          {renderFields(edited, openName ?? "")}
        </Form>
      </Dialog>
    </Card>
  );
}
