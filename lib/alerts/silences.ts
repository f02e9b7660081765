import { and, desc, eq, gt, lte } from "drizzle-orm";
import { z } from "zod";
import type { Database, Executor } from "#db/connect.ts";
import { isUuid } from "#db/references.ts";
import { alertRules, alertSilences, type SilenceRow } from "#db/schema/alerts.ts";
import { incidents } from "#db/schema/incidents.ts";
import { createDimensionRecordSchema, timeSchema } from "#lib/model/index.ts";
import { DAY, formatIsoTime, UserError } from "#lib/util/index.ts";
import { toMilliseconds } from "./durations.ts";
import { createTextSchema, durationSchema, nameSchema } from "./fields.ts";
import { findRule } from "./rules/store.ts";
import { createNotFoundError } from "./storage.ts";
import type { Silence } from "./types.ts";

export const silenceSchema = z
  .strictObject({
    /** Its name or id; without it, every rule. */
    rule: nameSchema.nullish(),
    /** Restricts it to the alerts of this incident, including those that join later. */
    incident: z.guid("expected the id of an incident").nullish(),
    labels: createDimensionRecordSchema(createTextSchema(1000).nullable(), ["budget", "slo"]).default({}),
    starts_at: timeSchema.optional(),
    ends_at: timeSchema.optional(),
    for: durationSchema.optional(),
    comment: createTextSchema(1000).default(""),
  })
  .refine(
    (silence) => Boolean(silence.ends_at) !== Boolean(silence.for),
    "a silence expires: give either for or ends_at",
  );

const serializeSilence = (row: SilenceRow, rule: string | null): Silence => ({
  id: row.id,
  rule,
  incident: row.incidentId,
  labels: row.labels,
  starts_at: formatIsoTime(row.startsAt),
  ends_at: formatIsoTime(row.endsAt),
  comment: row.comment,
  created_by: row.createdBy,
});

/** Lists scheduled and active silences, and those that expired in the last 7 days. */
export async function listSilences({ orm }: Database, now: number): Promise<Silence[]> {
  const rows = await orm
    .select({ row: alertSilences, rule: alertRules.name })
    .from(alertSilences)
    .leftJoin(alertRules, eq(alertRules.id, alertSilences.ruleId))
    .where(gt(alertSilences.endsAt, now - 7 * DAY))
    .orderBy(desc(alertSilences.endsAt));
  return rows.map(({ row, rule }) => serializeSilence(row, rule));
}

export const loadActiveSilences = (executor: Executor, now: number) =>
  executor
    .select()
    .from(alertSilences)
    .where(and(lte(alertSilences.startsAt, now), gt(alertSilences.endsAt, now)));

export async function createSilence(
  { orm }: Database,
  input: z.output<typeof silenceSchema>,
  createdBy: string,
  now: number,
) {
  const rule = input.rule ? await findRule(orm, input.rule) : undefined;
  if (input.incident && (await orm.$count(incidents, eq(incidents.id, input.incident))) === 0)
    throw createNotFoundError("incident", input.incident);
  const startsAt = Math.max(now, input.starts_at ? Date.parse(input.starts_at) : now);
  const endsAt = input.ends_at ? Date.parse(input.ends_at) : startsAt + toMilliseconds(input.for);
  if (endsAt <= startsAt) throw new UserError("A silence must end after it starts, and in the future.");
  if (endsAt > now + 366 * DAY) throw new UserError("A silence must end within 366 days.");
  const { labels, comment } = input;
  const row = {
    id: crypto.randomUUID(),
    ruleId: rule?.id ?? null,
    incidentId: input.incident ?? null,
    labels,
    startsAt,
    endsAt,
    comment,
    createdBy: createdBy,
  };
  await orm.insert(alertSilences).values(row);
  return serializeSilence(row, rule?.name ?? null);
}

export async function endSilence({ orm }: Database, id: string, now: number) {
  if (!isUuid(id) || (await orm.$count(alertSilences, eq(alertSilences.id, id))) === 0)
    throw createNotFoundError("silence", id);
  await orm
    .update(alertSilences)
    .set({ endsAt: now })
    .where(and(eq(alertSilences.id, id), gt(alertSilences.endsAt, now)));
}
