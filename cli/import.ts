import { createReadStream, createWriteStream } from "node:fs";
import { mkdtemp, open, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { pipeline, type Readable } from "node:stream";
import { pipeline as pipe } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { Command } from "commander";
import { BROKEN_GZIP, isGzip } from "#ingest/http/body.ts";
import { recordImport } from "#ingest/import/audit.ts";
import { importFile } from "#ingest/import/import.ts";
import { importOptionsSchema } from "#ingest/import/options.ts";
import type { FileOpener } from "#ingest/import/plan.ts";
import { previewImport } from "#ingest/import/preview.ts";
import { COMMAND_LINE_ACTOR } from "#lib/auth/index.ts";
import {
  describeImport,
  describeImportErrors,
  formatOptionNames,
  type ImportPreview,
  type ImportResponse,
} from "#lib/sources/index.ts";
import { UserError, validateInput } from "#lib/util/index.ts";
import { readConfig } from "#server/config.ts";
import { openServices } from "#server/open-services.ts";
import { replaceControlCharacters } from "./terminal.ts";

const BAR_WIDTH = 30;
const appendOption = (text: string, previous: string[] = []) => [...previous, text];

function showProgress(stage: string, fraction: number): void {
  const bar = "█".repeat(Math.round(fraction * BAR_WIDTH)).padEnd(BAR_WIDTH, "░");
  process.stderr.write(`\r${bar} ${String(Math.floor(fraction * 100)).padStart(3)}% ${stage}\x1b[K`);
}

async function createFileOpener(path: string): Promise<FileOpener> {
  const handle = await open(path);
  const [{ size }, { buffer }] = await Promise.all([handle.stat(), handle.read(Buffer.alloc(2))]);
  await handle.close();
  return async function* (stage) {
    const file = createReadStream(path, { end: Math.max(0, size - 1) });
    try {
      for await (const chunk of isGzip(buffer) ? pipeline(file, createGunzip(), () => {}) : file) {
        if (process.stderr.isTTY) showProgress(stage, file.bytesRead / size);
        yield chunk;
      }
    } catch (error) {
      throw (error as NodeJS.ErrnoException).code?.startsWith("Z_") ? new UserError(BROKEN_GZIP) : error;
    }
  };
}

/** A file is read more than once, so a pipe is first copied to disk. */
async function withFile<T>(path: string, callback: (path: string) => Promise<T>): Promise<T> {
  const stats = path === "-" ? undefined : await stat(path);
  if (stats?.isFile()) return callback(path);
  if (stats?.isDirectory()) throw new UserError(`${path} is a directory: name the files in it`);
  const directory = await mkdtemp(join(tmpdir(), "loadline-import-"));
  try {
    const source: Readable = stats ? createReadStream(path) : process.stdin;
    await pipe(source, createWriteStream(join(directory, "input")));
    return await callback(join(directory, "input"));
  } finally {
    await rm(directory, { recursive: true });
  }
}

function rethrowFileError(error: NodeJS.ErrnoException): never {
  if (error instanceof UserError) throw new UserError(formatOptionNames(error.message, "command"));
  const problem = { ENOENT: "does not exist", EACCES: "is not readable (permission denied)" }[error.code ?? ""];
  throw problem && error.path ? new UserError(`${error.path} ${problem}`) : error;
}

function printImportResult(result: ImportResponse, prefix: string): void {
  const { summary, notes, problems } = describeImport(result, "command");
  console.log(prefix + summary);
  for (const line of notes) console.log(replaceControlCharacters(line));
  for (const line of problems) console.error(replaceControlCharacters(line));
}

function printPreview(preview: ImportPreview, prefix: string): void {
  const { columns, records, valid, rejected, truncated, mapping_error } = preview;
  const lines = [
    `${prefix}${valid} valid, ${rejected} rejected${truncated ? " at the start of the file" : ""}; nothing was stored`,
    ...columns.map(({ name, field }) => `${name}: ${field ?? "not read"}`),
    ...records.map((record) => JSON.stringify(record)),
    ...(mapping_error ? [formatOptionNames(mapping_error, "command")] : describeImportErrors(preview, "command")),
  ];
  for (const line of lines) console.log(replaceControlCharacters(line));
}

export const importCommand = new Command("import")
  .description("load CSV, JSON or NDJSON, gzipped or not; exits 2 if some records are rejected, 1 if all are")
  .argument("<files...>", "paths, or - for standard input")
  .option("--map <field=column>", "read a field from a column of another name (repeatable)", appendOption)
  .option("--set <field=value>", "give every record this value (repeatable)", appendOption)
  .option("--ignore <column>", "do not read this CSV column (repeatable)", appendOption)
  .option("--encoding <name>", "the file's text encoding, such as windows-1252", "utf-8")
  .option("--timezone <zone>", "the zone of times that name none, such as UTC or Europe/Berlin")
  .option("--shift-to-now", "move all times so that the file's last record is in the past minute")
  .option("--date-order <dmy|mdy>", "how to read CSV dates such as 01/02/2027")
  .option("--decimal <point|comma>", "how to read CSV numbers such as 1,234")
  .option("--preview", "show how each file would be read, and store nothing")
  .option("--json", "print each file's result as JSON")
  .action(async (paths: string[], { json, preview, shiftToNow, dateOrder, ...rest }) => {
    const options = validateInput(importOptionsSchema, { ...rest, shift_to_now: shiftToNow, date_order: dateOrder });
    let [usableCount, rejected] = [0, 0];
    {
      await using services = await openServices(readConfig(process.env));
      const { ingest, sink, db } = services;
      for (const path of paths) {
        const sender = { keyId: 0, tenants: null, now: Date.now() };
        const fileOptions = { ...options, name: path === "-" ? undefined : basename(path) };
        const readFile = preview ? previewImport : importFile;
        const result = await withFile<ImportPreview | ImportResponse>(path, async (file) =>
          readFile(ingest, await createFileOpener(file), fileOptions, sender),
        )
          .catch(rethrowFileError)
          .finally(() => process.stderr.isTTY && process.stderr.write("\r\x1b[K"));
        if (!("valid" in result)) await recordImport(services, COMMAND_LINE_ACTOR, fileOptions.name, result);
        const prefix = paths.length > 1 ? `${path}: ` : "";
        if (json) console.log(JSON.stringify(result));
        else if ("valid" in result) printPreview(result, prefix);
        else printImportResult(result, prefix);
        usableCount += "valid" in result ? result.valid : result.accepted + result.duplicates;
        rejected += result.rejected;
      }
      await sink.budget.flushOverflows(db.sql);
    }
    process.exitCode = usableCount === 0 ? 1 : rejected > 0 ? 2 : 0;
  });
