import type { NormalizedRecord } from "#lib/model/index.ts";
import type { ValidationError } from "./validation-error.ts";

export interface RecordSender {
  /** The numeric id of the API key; 0 for the admin key, a login or the command line. */
  id: number;
  /** The only tenants that it may write, if it is tenant-scoped. */
  tenants?: readonly string[] | null;
  /** The import that the records belong to. */
  importId?: number;
  /** The records are historical, so they are excluded from the ingest lag. */
  backfill?: boolean;
}

export interface WriteResult {
  accepted: number;
  duplicates: number;
  /** The records that the database refused because of their content, by their index in the write. */
  refused?: { index: number; error: ValidationError }[];
}

/** The destination of the valid records of every format. */
export interface RecordSink {
  /** Resolves after the commit. Rejects with `UnavailableError` when full or when the database is down. */
  write(records: readonly NormalizedRecord[], sender: RecordSender): Promise<WriteResult>;
  /** Retracts the records of the import `id`, which have a `ts` in `range`, both ends included. */
  removeImport(id: number, range: { from: number; to: number }): Promise<void>;
}
