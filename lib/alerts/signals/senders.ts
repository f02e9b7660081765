import { MINUTE } from "#lib/util/index.ts";
import type { SignalLoader } from "./types.ts";

const REGULARITY_MINUTES = 30;

/** A sender is an API key. Revoked keys are excluded, because they are expected to stop sending. */
export const loadSenderSignals: SignalLoader = async ({ sql, lag }, { window }, { now }) => {
  const senders = await sql<{ id: number; name: string | null; last_seen: number; minutes: number }[]>`
    with latest as (select sender, max(slot) as last_seen from arrivals where slot > ${now - window} group by sender)
    select sender as id, api_keys.name, last_seen, count(distinct floor(slot / ${MINUTE}))::int as minutes
    from latest join arrivals using (sender) left join api_keys on api_keys.id = sender
    where slot > last_seen - ${(REGULARITY_MINUTES - 1) * MINUTE} and api_keys.revoked_at is null
    group by sender, api_keys.name, last_seen`;
  return senders.map(({ id, name, last_seen, minutes }) => ({
    labels: { sender: name === null ? "admin key or login" : `${name} (key ${id})` },
    read(signal) {
      if (signal === "sender_regularity") return minutes / REGULARITY_MINUTES;
      if (signal === "sender_skew_ms") return Math.abs(lag.current.skews.get(id) ?? 0);
      return signal === "sender_lag_ms" ? (lag.current.senders.get(id) ?? 0) : Math.max(0, now - last_seen);
    },
  }));
};
