"use client";

import { useState } from "react";
import { Form } from "#components/access/form.tsx";
import { capitalizeText } from "#components/alerts/badges.tsx";
import { useAlertAccess } from "#components/alerts/use-alerting.ts";
import { buildAnnotationLink } from "#components/annotations/use-annotations.ts";
import { fetchJson } from "#components/data/api.ts";
import { Card } from "#components/ui/card.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { Field, Textarea } from "#components/ui/field.tsx";
import { Link } from "#components/ui/link.tsx";
import { Time } from "#components/ui/time.tsx";
import type { IncidentDetail, TimelineEvent } from "#lib/alerts/index.ts";

function EventText({ event: { kind, id, text } }: { event: TimelineEvent }) {
  if (kind === "alert") return <Link href={`/alerts/${id}`}>{text}</Link>;
  if (kind !== "annotation" || !id) return text;
  return (
    <>
      {text}{" "}
      <Link href={buildAnnotationLink(id)} className="link">
        Compare before and after
      </Link>
    </>
  );
}

function NoteForm({ path }: { path: string }) {
  const [text, setText] = useState("");
  return (
    <div className="border-t px-4 py-3 [&_button]:justify-self-start [&_form]:gap-2">
      <Form label="Add note" action={() => fetchJson(path, { body: { text } }).then(() => setText(""))}>
        <Field label="Note">
          <Textarea
            name="text"
            rows={2}
            required
            maxLength={10_000}
            placeholder="What you found, and what you did"
            value={text}
            onChange={(event) => setText(event.target.value)}
          />
        </Field>
      </Form>
    </div>
  );
}

export function IncidentTimeline({ incident }: { incident: IncidentDetail }) {
  const { canEdit } = useAlertAccess();
  const notesPath = `/api/v1/incidents/${incident.id}/notes`;
  return (
    <Card title="Timeline" flush>
      <ol aria-label="Timeline">
        {incident.timeline.map((event) => (
          <li
            key={`${event.ts} ${event.id} ${event.text}`}
            className="flex items-baseline gap-x-3 border-t px-4 py-1.5 max-sm:flex-col"
          >
            <span className="flex shrink-0 gap-3 text-muted text-xs">
              <Time value={event.ts} format="second" />
              <span className="sm:w-26">{capitalizeText(event.kind)}</span>
            </span>
            <span className="wrap-anywhere min-w-0 grow whitespace-pre-wrap">
              <EventText event={event} />
              {event.author && <span className="text-muted"> · {event.author}</span>}
            </span>
            {canEdit && event.kind === "note" && (
              <ConfirmButton
                label="Delete"
                title="Delete this note?"
                action={() => fetchJson(`${notesPath}/${event.id}`, { method: "DELETE" })}
              />
            )}
          </li>
        ))}
      </ol>
      {canEdit && <NoteForm path={notesPath} />}
    </Card>
  );
}
