"use client";

import { useQuery } from "@tanstack/react-query";
import { type ChangeEvent, useState } from "react";
import { useAction } from "#components/data/use-api.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Command } from "#components/ui/command.tsx";
import { Checkbox, Field, FormError, Select, Textarea } from "#components/ui/field.tsx";
import { Link } from "#components/ui/link.tsx";
import { SuggestField } from "#components/ui/suggest-field.tsx";
import { useDebounced } from "#components/view/use-debounced.ts";
import type { ImportPreview, ImportResponse } from "#lib/sources/index.ts";
import { describeImport, formatOptionNames, IMPORT_OPTION_LABELS } from "#lib/sources/pure.ts";
import { buildImportLink } from "./import-history.tsx";
import { buildImportQuery, chooseColumnField, DEFAULT_IMPORT_CHOICES, type ImportChoices } from "./import-options.ts";
import { ColumnChoices, RecordPreview } from "./import-preview.tsx";

const ENCODINGS = [
  "utf-8",
  "windows-1252",
  "windows-1250",
  "windows-1251",
  "utf-16le",
  "shift_jis",
  "gbk",
  "big5",
  "euc-kr",
];

/** Resolves even if every record is rejected, because that response still lists the per-record errors. */
async function sendFile<ResponseBody>(path: string, file: File, signal?: AbortSignal): Promise<ResponseBody> {
  const response = await fetch(path, { method: "POST", body: file, signal }).catch(() => {
    throw new Error("Could not send the file. If it has changed since you chose it, choose it again.");
  });
  const body = await response.json();
  if ("rejected" in body) return body;
  throw new Error(formatOptionNames(body.error.message, "page"));
}

function ImportResult({ response }: { response: ImportResponse }) {
  const { summary, notes, problems } = describeImport(response, "page");
  const { from, to } = response;
  return (
    <div role="status">
      <Notice tone={response.rejected > 0 ? "warn" : "ok"}>
        <p>
          {summary}.{" "}
          {from && to && (
            <Link href={buildImportLink(from, to)} className="link">
              Show them
            </Link>
          )}
        </p>
        {[...notes, ...problems].map((line) => (
          <p key={line}>{line}</p>
        ))}
      </Notice>
    </div>
  );
}

interface ImportFormProps {
  file: File;
  /** Distinguishes each choice of a file in the query cache. */
  fileId: number;
  choices: ImportChoices;
  onChange: (choices: ImportChoices) => void;
}

function ImportForm({ file, fileId, choices, onChange }: ImportFormProps) {
  const query = buildImportQuery(file, choices);
  const previewQuery = useDebounced(query);
  const upload = useAction((uploadQuery: string) => sendFile<ImportResponse>(`/api/v1/import?${uploadQuery}`, file));
  const result = upload.variables === query ? upload.data : undefined;
  const [preview, setPreview] = useState<ImportPreview>();
  const { error: previewError } = useQuery({
    queryKey: ["import preview", fileId, previewQuery],
    async queryFn({ signal }) {
      setPreview(await sendFile<ImportPreview>(`/api/v1/import/preview?${previewQuery}`, file, signal));
      return null;
    },
    enabled: !result,
    retry: false,
    gcTime: 0,
    refetchOnWindowFocus: false,
  });
  const bindControl = (name: Exclude<keyof ImportChoices, "columns" | "shift_to_now">) => ({
    value: choices[name],
    onChange: ({ target }: ChangeEvent<{ value: string }>) => onChange({ ...choices, [name]: target.value }),
  });

  return (
    <form
      className="grid min-w-0 gap-4"
      onSubmit={(event) => {
        event.preventDefault();
        upload.mutate(query);
      }}
    >
      {preview && preview.columns.length > 0 && (
        <ColumnChoices
          preview={preview}
          choices={choices.columns}
          onChoose={(column, field) =>
            onChange({ ...choices, columns: chooseColumnField(choices.columns, column, field) })
          }
        />
      )}
      <div className="grid gap-4 sm:grid-cols-2">
        <Field label={IMPORT_OPTION_LABELS.set} hint="One a line, for fields that the file lacks.">
          <Textarea rows={3} placeholder={"provider=azure\nmodel=gpt-4o\nstatus=200"} {...bindControl("set")} />
        </Field>
        {preview && preview.format !== "csv" && (
          <Field label={IMPORT_OPTION_LABELS.map} hint="One a line, for values that are not named after their field.">
            <Textarea rows={3} placeholder={"ts=created_at\ninput_tokens=usage.prompt"} {...bindControl("map")} />
          </Field>
        )}
      </div>
      <div className="grid items-start gap-4 sm:grid-cols-2 lg:grid-cols-4">
        <SuggestField
          label={IMPORT_OPTION_LABELS.timezone}
          hint="For times that name none."
          options={["UTC", ...Intl.supportedValuesOf("timeZone")]}
          {...bindControl("timezone")}
        />
        <Field label={IMPORT_OPTION_LABELS.encoding} hint="Excel's plain CSV is windows-1252.">
          <Select {...bindControl("encoding")}>
            {ENCODINGS.map((encoding) => (
              <option key={encoding}>{encoding}</option>
            ))}
          </Select>
        </Field>
        <Field label={IMPORT_OPTION_LABELS.date_order}>
          <Select {...bindControl("date_order")}>
            <option value="">As the file shows</option>
            <option value="dmy">Day first</option>
            <option value="mdy">Month first</option>
          </Select>
        </Field>
        <Field label={IMPORT_OPTION_LABELS.decimal}>
          <Select {...bindControl("decimal")}>
            <option value="">As the file shows</option>
            <option value="point">Point</option>
            <option value="comma">Comma</option>
          </Select>
        </Field>
      </div>
      <Checkbox
        label={IMPORT_OPTION_LABELS.shift_to_now}
        checked={choices.shift_to_now}
        onChange={({ target }) => onChange({ ...choices, shift_to_now: target.checked })}
      />
      {preview && !previewError && !result && <RecordPreview preview={preview} />}
      <FormError error={(upload.variables === query ? upload.error : null) ?? previewError} />
      {result && <ImportResult response={result} />}
      <Button type="submit" variant="primary" className="justify-self-end" disabled={upload.isPending}>
        {upload.isPending ? "Importing…" : "Import"}
      </Button>
    </form>
  );
}

export function UploadCard() {
  const [selection, setSelection] = useState<{ file: File; fileId: number }>();
  const [choices, setChoices] = useState({ ...DEFAULT_IMPORT_CHOICES, timezone: "UTC" });
  const description = (
    <>
      CSV, JSON or NDJSON, gzipped or not, up to 64 MiB. <Command>import</Command> takes any size. A corrected or longer
      file adds only what is new.
    </>
  );

  function selectFile({ target }: ChangeEvent<HTMLInputElement>) {
    const file = target.files?.[0];
    // A corrected version of a file has the same columns.
    if (file && file.name !== selection?.file.name) setChoices({ ...choices, columns: {}, map: "" });
    setSelection(file && { file, fileId: Date.now() });
  }

  return (
    <Card title="Import a file" description={description}>
      <div className="grid gap-4">
        <Field label="File">
          <input
            type="file"
            className="min-w-0 file:mr-3 file:h-8 file:rounded-md file:border file:border-line-strong file:px-2.5 file:font-medium"
            // Without the reset, choosing a corrected file of the same name fires no change event.
            onClick={({ currentTarget }) => {
              currentTarget.value = "";
            }}
            onChange={selectFile}
          />
        </Field>
        {selection && <ImportForm key={selection.fileId} {...selection} choices={choices} onChange={setChoices} />}
      </div>
    </Card>
  );
}
