import {
  getSourceRecords,
  LIVE_ORIGIN,
  packSourceRecords,
  type RecordRow,
  SCOPE_COUNT,
  type SourceRecord,
} from "#lib/storage/index.ts";
import { appendToGroup, floorTo } from "#lib/util/index.ts";
import type { ChangeSet } from "../change-set.ts";
import type { RowBuilder } from "../row-builder.ts";
import { clusterSources } from "./cluster.ts";
import { listRowKeys } from "./keys.ts";
import { compareContent, limitSources, mergeSources, sortByPrecedence } from "./merge.ts";

interface TrackedSource extends SourceRecord {
  /** The stored and new rows that have this source. */
  rows: RecordRow[];
  /** Its `imports` differ from those in `rows[0]`. */
  isModified: boolean;
}

const isStored = ({ serial }: RecordRow) => serial !== 0;

/** Returns the new `rows` that have a key hash in common with another of them or with one of `candidates`. */
function findCollidingRows(rows: readonly RecordRow[], candidates: readonly RecordRow[]): Set<RecordRow> {
  const owners = new Map<number, RecordRow>();
  const colliding = new Set<RecordRow>();
  const registerKey = (key: number | null, row: RecordRow) => {
    const owner = key === null ? row : owners.getOrInsert(key, row);
    if (owner !== row) colliding.add(owner).add(row);
  };
  for (const row of candidates.length === 0 ? rows : [...candidates, ...rows]) {
    for (const keys of listRowKeys(row)) {
      registerKey(keys.providerRequest, row);
      registerKey(keys.id ?? keys.position, row);
      registerKey(keys.shared ?? keys.content, row);
      registerKey(keys.attempt, row);
      registerKey(keys.span, row);
      registerKey(keys.parentSpan && floorTo(keys.parentSpan, SCOPE_COUNT), row);
    }
  }
  return colliding;
}

function setImports(source: TrackedSource, imports: readonly number[]): void {
  source.imports = imports.length === 1 && imports[0] === LIVE_ORIGIN ? null : imports;
  source.isModified = true;
}

/** Lists the distinct sources of `rows` by time and then by content, without the import `removedImport`. */
function collectSources(rows: readonly RecordRow[], removedImport: number | undefined): TrackedSource[] {
  const sources = rows.flatMap((row) =>
    getSourceRecords(row).map((source): TrackedSource => ({ ...source, rows: [row], isModified: false })),
  );
  const distinct: TrackedSource[] = [];
  for (const source of sources.sort(compareContent)) {
    if (removedImport !== undefined && source.imports?.includes(removedImport)) {
      if (source.imports.length === 1) continue;
      setImports(
        source,
        source.imports.filter((id) => id !== removedImport),
      );
    }
    const previous = distinct.at(-1);
    if (previous === undefined || compareContent(previous, source) !== 0) {
      distinct.push(source);
      continue;
    }
    previous.rows.push(...source.rows);
    const known = previous.imports ?? [LIVE_ORIGIN];
    const added = (source.imports ?? [LIVE_ORIGIN]).filter((id) => !known.includes(id));
    if (added.length > 0) setImports(previous, [...known, ...added]);
  }
  return distinct;
}

function listPinnedGroups(sources: readonly TrackedSource[]): Iterable<number[]> {
  const groups = new Map<RecordRow, number[]>();
  for (const [index, { pinned, rows }] of sources.entries()) if (pinned) appendToGroup(groups, rows[0]!, index);
  return groups.values();
}

/** Returns the row that already has exactly the sources of `call`, if there is one. */
function findUnchangedRow(call: readonly TrackedSource[]): RecordRow | undefined {
  const row = call[0]!.rows[0]!;
  const isComplete = call.length === (row.accounts?.reports.length ?? 1);
  return isComplete && call.every(({ rows, isModified }) => rows[0] === row && !isModified) ? row : undefined;
}

function buildMergedRow(call: readonly TrackedSource[], rows: readonly RecordRow[], rowBuilder: RowBuilder): RecordRow {
  const sources = limitSources(sortByPrecedence(call.map(({ rows, isModified, ...source }) => source)));
  const imports = new Set(sources.flatMap((source) => source.imports ?? []));
  const isSingle = sources.length === 1;
  const origin = isSingle ? sources[0]! : { ...sources[0]!, imports: imports.size > 0 ? [...imports] : null };
  const receivedAt = rows.reduce((earliest, { received_at }) => Math.min(earliest, received_at), Infinity);
  const row = rowBuilder.buildRow(
    mergeSources(sources),
    origin,
    receivedAt,
    isSingle ? null : packSourceRecords(sources),
  );
  return rowBuilder.inheritOverflow(row, rows);
}

/**
 * Partitions the sources of the new `rows` and the stored `candidates` into calls, and records in `change` the rows
 * that differ as a result. Returns the `rows` that were duplicates.
 */
export function deduplicateRows(
  change: ChangeSet,
  rowBuilder: RowBuilder,
  {
    rows,
    candidates,
    removedImport,
  }: { rows: readonly RecordRow[]; candidates: readonly RecordRow[]; removedImport?: number },
): Set<RecordRow> {
  const colliding = findCollidingRows(rows, candidates);
  const duplicates = new Set<RecordRow>();
  for (const row of rows) {
    if (colliding.has(row)) duplicates.add(row);
    else change.added.add(row);
  }

  // The sort in `collectSources` is stable, so a stored source represents the new ones that equal it.
  const sources = collectSources([...candidates, ...duplicates], removedImport);
  const replaced = new Set(candidates);
  for (const call of clusterSources(sources, listPinnedGroups(sources))) {
    const callRows = call.flatMap((source) => source.rows);
    if (!callRows.some(isStored)) duplicates.delete(callRows[0]!);
    const row = findUnchangedRow(call) ?? buildMergedRow(call, callRows, rowBuilder);
    if (!replaced.delete(row)) change.added.add(row);
  }
  for (const row of replaced) change.removeRow(row);
  return duplicates;
}
