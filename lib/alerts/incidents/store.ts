import { and, eq } from "drizzle-orm";
import { z } from "zod";
import type { Database } from "#db/connect.ts";
import { isUuid } from "#db/references.ts";
import { type AlertRow, alerts } from "#db/schema/alerts.ts";
import { type IncidentRow, incidentEvents, incidents } from "#db/schema/incidents.ts";
import { formatIsoTime } from "#lib/util/index.ts";
import { buildVisibilityFilter, type Viewer } from "../alerts.ts";
import { compareByPrecedence } from "../correlation/scope.ts";
import { createTextSchema } from "../fields.ts";
import { createNotFoundError, matchesAnyId } from "../storage.ts";
import type { TimelineEvent } from "./types.ts";

export const noteSchema = z.strictObject({ text: createTextSchema(10_000).trim().min(1, "expected some text") });

export async function findIncident({ orm }: Database, id: string): Promise<IncidentRow> {
  const [row] = isUuid(id) ? await orm.select().from(incidents).where(eq(incidents.id, id)) : [];
  if (!row) throw createNotFoundError("incident", id);
  return row;
}

/** Loads the alerts of `rows` that `viewer` may see, by incident id and in order of precedence. */
export async function loadIncidentAlerts({ orm }: Database, rows: IncidentRow[], viewer: Viewer) {
  const ids = rows.flatMap(({ alertIds }) => alertIds);
  const alertRows = await orm
    .select()
    .from(alerts)
    .where(and(matchesAnyId(alerts.id, ids), buildVisibilityFilter(viewer)));
  const alertsById = new Map(alertRows.map((alert) => [alert.id, alert]));
  return new Map<string, AlertRow[]>(
    rows.map(({ id, alertIds }) => [
      id,
      alertIds.flatMap((alertId) => alertsById.get(alertId) ?? []).sort(compareByPrecedence),
    ]),
  );
}

export const serializeIncidentEvent = ({
  id,
  ts,
  kind,
  text,
  author,
}: typeof incidentEvents.$inferSelect): TimelineEvent => ({
  ts: formatIsoTime(ts),
  kind,
  text,
  id,
  author,
});

export async function addIncidentNote(db: Database, incidentId: string, text: string, author: string, now: number) {
  await findIncident(db, incidentId);
  const note = { id: crypto.randomUUID(), incidentId, ts: now, kind: "note" as const, text, author };
  await db.orm.insert(incidentEvents).values(note);
  return serializeIncidentEvent(note);
}

export async function deleteIncidentNote(db: Database, incidentId: string, noteId: string) {
  await findIncident(db, incidentId);
  const isNote = and(
    eq(incidentEvents.id, noteId),
    eq(incidentEvents.incidentId, incidentId),
    eq(incidentEvents.kind, "note"),
  );
  const [note] = isUuid(noteId) ? await db.orm.delete(incidentEvents).where(isNote).returning() : [];
  if (!note) throw createNotFoundError("note", noteId);
  return serializeIncidentEvent(note);
}
