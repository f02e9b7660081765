import { z } from "zod";
import {
  type CustomLabels,
  filterSchema,
  type Labels,
  MAX_LABEL_LENGTH,
  type NormalizedAttempt,
  timeSchema,
} from "#lib/model/index.ts";

export const OUTCOMES = ["succeeded", "throttled", "failed"] as const;
export type AttemptOutcome = (typeof OUTCOMES)[number];

export const searchSchema = z.strictObject({
  /** A provider request id, record id, request id or task id. It is sought in all of raw retention. */
  q: z.string().trim().min(1).max(MAX_LABEL_LENGTH).optional(),
  filter: filterSchema.default({}),
  from: timeSchema.optional(),
  to: timeSchema.optional(),
  /** `failed` is failed without being throttled. */
  outcome: z.enum(OUTCOMES).optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z
    .string()
    .regex(/^\d{1,15}-\d{1,16}$/, "expected the `next` value of an earlier response")
    .optional(),
});

export type SearchInput = z.input<typeof searchSchema>;
export type AttemptSearch = z.output<typeof searchSchema>;

type InternalField =
  | "type"
  | "ts"
  | "labels"
  | "custom_labels"
  | "fingerprint"
  | "content_key"
  | "sent_provider"
  | "span"
  | "native"
  | "shared_key"
  | "link_guessed"
  | "class_given"
  | "usage_missing";

/** One call as it is stored. `task_id` is that of its request, and `cost_usd` is given or priced. */
export interface LoggedAttempt extends Omit<NormalizedAttempt, InternalField>, Labels {
  /** Unique, and the cursor of the records before it. */
  cursor: string;
  ts: string;
  received_at: string;
  labels: CustomLabels;
  pool: string | null;
  outcome: AttemptOutcome;
  quota_tokens: number;
  /** The number of distinct source records merged into it. */
  reporters: number;
}

export interface SearchResponse {
  /** Newest first. With `q`: every attempt of the requests and tasks that it names. */
  records: LoggedAttempt[];
  next: string | null;
}
