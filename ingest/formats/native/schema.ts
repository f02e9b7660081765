import { z } from "zod";
import { isJsonObject, type JsonObject } from "#ingest/core/fields.ts";
import { MAX_ATTEMPT_NUMBER, MAX_ATTEMPTS } from "#ingest/core/limits.ts";
import {
  LABEL_VALUE_PATTERN,
  LABELS,
  type Label,
  MAX_COST_USD,
  MAX_COUNT,
  MAX_DURATION_MS,
  MAX_LABEL_LENGTH,
  REJECTION_REASONS,
  THROTTLE_CLASSES,
  THROTTLERS,
} from "#lib/model/index.ts";
import { TIME_FORMS } from "./time.ts";

/** Selects how `normalizeRecord` coerces a field's value. */
export type FieldKind =
  "time" | "text" | "word" | "count" | "estimate" | "amount" | "status" | "flag" | "error" | "object";
const kinds = z.registry<{ kind: FieldKind }>();

function registerField<Schema extends z.ZodType>(kind: FieldKind, schema: Schema): Schema {
  kinds.add(schema, { kind });
  return schema;
}

const createRequiredError = (message: string) => ({
  error: (issue: { input?: unknown }) => (issue.input == null ? "is required" : message),
});

const createTextSchema = () =>
  z.string(createRequiredError("must be text")).regex(LABEL_VALUE_PATTERN, {
    error: (issue) =>
      /[\0\p{Cs}]/u.test(String(issue.input))
        ? "must not contain a NUL byte or broken Unicode"
        : `must be at most ${MAX_LABEL_LENGTH} characters`,
  });

function createIntegerField(kind: FieldKind, min: number, max: number) {
  const error = `must be a whole number from ${min} to ${max}`;
  return registerField(kind, z.int({ error }).min(min, { error }).max(max, { error }).nullish());
}

function createAmountField(max: number) {
  const error = `must be a number from 0 to ${max}`;
  return registerField("amount", z.number({ error }).min(0, { error }).max(max, { error }).nullish());
}

const createEnumField = <const Words extends readonly string[]>(words: Words) =>
  registerField("word", z.enum(words, { error: `must be one of ${words.join(", ")}` }).nullish());

const text = registerField("text", createTextSchema().nullish());
const requiredText = registerField("text", createTextSchema());
const count = createIntegerField("count", 0, MAX_COUNT);
const duration = createAmountField(MAX_DURATION_MS);
const flag = registerField("flag", z.boolean({ error: "must be true or false" }).nullish());
const object = registerField("object", z.custom<JsonObject>(isJsonObject, { error: "must be an object" }).nullish());

export const RECORD_TYPES = ["attempt", "queue", "task"] as const;

const common = {
  type: createEnumField(RECORD_TYPES),
  ts: registerField("time", z.union([z.number(), z.string().regex(/^\S/)], { error: TIME_FORMS }).nullish()),
  id: text,
  labels: object,
  ...(Object.fromEntries(LABELS.map((label) => [label, text])) as Record<Label, typeof text>),
};

export const attemptSchema = z.object({
  ...common,
  provider: requiredText,
  model: requiredText,
  status: createIntegerField("status", 100, 599),
  error: registerField("error", z.unknown().optional()),
  headers: object,
  throttle_class: createEnumField(THROTTLE_CLASSES),
  throttled_by: createEnumField(THROTTLERS),
  provider_request_id: text,
  request_id: text,
  task_id: text,
  attempt: createIntegerField("count", 1, MAX_ATTEMPT_NUMBER),
  attempts: createIntegerField("count", 1, MAX_ATTEMPTS),
  final: flag,
  estimated_tokens: createIntegerField("estimate", 0, MAX_COUNT),
  max_tokens: count,
  input_tokens: count,
  output_tokens: count,
  cache_read_tokens: count,
  cache_write_tokens: count,
  usage: object,
  response_model: text,
  // Read by `deriveRequestFields`, which ignores a value that is not a provider's URL.
  url: registerField("error", z.unknown().optional()),
  request_params: object,
  queue_delay_ms: duration,
  limiter_wait_ms: duration,
  retry_delay_ms: duration,
  latency_ms: duration,
  ttft_ms: duration,
  partial: flag,
  cost_usd: createAmountField(MAX_COST_USD),
  cache_hit: flag,
  hides_retries: flag,
  unlinked: flag,
  link_guessed: flag,
  sdk_retry_count: createIntegerField("count", 0, MAX_ATTEMPTS),
  refused: createEnumField(REJECTION_REASONS),
  governed: flag,
  max_wait_ms: duration,
  via: text,
  otlp_span: text,
});

export const queueSchema = z.object({ ...common, queue: text, depth: count, oldest_age_ms: duration });

export const taskSchema = z.object({
  ...common,
  task_id: requiredText,
  accepted: registerField("flag", z.boolean(createRequiredError("must be true or false"))),
});

export type AttemptInput = z.infer<typeof attemptSchema>;
export type QueueInput = z.infer<typeof queueSchema>;
export type TaskInput = z.infer<typeof taskSchema>;

/** Every native field, with its kind. */
export const FIELD_KINDS: ReadonlyMap<string, FieldKind> = new Map(
  [attemptSchema, queueSchema, taskSchema].flatMap((schema) =>
    Object.entries(schema.shape).map(([name, type]): [string, FieldKind] => [name, kinds.get(type)?.kind ?? "text"]),
  ),
);
