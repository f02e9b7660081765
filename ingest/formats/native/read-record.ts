import { z } from "zod";
import { isJsonObject, type JsonObject } from "#ingest/core/fields.ts";
import { NOT_AN_OBJECT, ValidationError } from "#ingest/core/validation-error.ts";
import type { NormalizedRecord } from "#lib/model/index.ts";
import { buildAttemptRecord, buildQueueRecord, buildTaskRecord, type ReadContext } from "./build-record.ts";
import { hasFieldAliases } from "./names.ts";
import { normalizeRecord } from "./normalize.ts";
import { deriveRequestFields } from "./request-fields.ts";
import { attemptSchema, queueSchema, RECORD_TYPES, taskSchema } from "./schema.ts";

export type { ReadContext };

const attemptValidator = z.compile(attemptSchema, { strict: true });
const queueValidator = z.compile(queueSchema, { strict: true });
const taskValidator = z.compile(taskSchema, { strict: true });

const UNKNOWN_TYPE = new ValidationError("type", `must be one of ${RECORD_TYPES.join(", ")}`);

/** Validates a native `record` and converts it to a `NormalizedRecord`. Pure. */
export function readRecord(record: unknown, context: ReadContext): NormalizedRecord | ValidationError {
  if (!isJsonObject(record)) return NOT_AN_OBJECT;
  const normalized = hasFieldAliases(record, context.ignoredFields) ? null : readCanonicalRecord(record, context);
  if (normalized !== null) return normalized;
  const coerced = normalizeRecord(record);
  return coerced instanceof ValidationError
    ? coerced
    : (readCanonicalRecord(coerced, context) ?? findFirstError(coerced));
}

function readCanonicalRecord(record: JsonObject, context: ReadContext): NormalizedRecord | ValidationError | null {
  switch (record.type ?? "attempt") {
    case "attempt": {
      const attempt = deriveRequestFields(record);
      return z.validate(attemptValidator, attempt) ? buildAttemptRecord(attempt, context) : null;
    }
    case "queue":
      return z.validate(queueValidator, record) ? buildQueueRecord(record, context) : null;
    case "task":
      return z.validate(taskValidator, record) ? buildTaskRecord(record, context) : null;
    default:
      return null;
  }
}

function findFirstError(record: JsonObject): ValidationError {
  const schema = record.type === "queue" ? queueValidator : record.type === "task" ? taskValidator : attemptValidator;
  const issue = schema.safeParse(deriveRequestFields(record)).error?.issues[0];
  return issue ? new ValidationError(String(issue.path[0]), issue.message) : UNKNOWN_TYPE;
}
