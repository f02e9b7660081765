import type { Sql, TransactionSql } from "postgres";
import { LOCKS } from "#db/locks.ts";
import { LABELS, type NormalizedAttempt, type NormalizedRecord } from "#lib/model/index.ts";
import { enforceDeadline } from "#lib/storage/index.ts";
import { HOUR, MINUTE } from "#lib/util/index.ts";
import type { RelayedAttempt } from "../formats/native/build-record.ts";
import { getEndTime, MAX_SKEW_MS, matchCalls } from "./match.ts";

/** The maximum time between the arrivals of a call's two records. */
const PAIRING_RETENTION_MS = HOUR;
const MAX_CALL_DURATION_MS = 10 * MINUTE;

interface Pairing {
  /** On the record that arrived second: the key of the first, under which the call is already stored. */
  key?: Pick<NormalizedAttempt, "shared_key" | "provider_request_id"> & { provider: string | null };
  /** On the proxy's record: the fields that only the gateway has. */
  context?: Pick<NormalizedAttempt, "labels" | "request_id" | "task_id">;
  /** On the gateway's record: the proxy's id for the request. */
  proxyRequest?: string | null;
}

interface RelayedCall {
  id: string;
  from_proxy: boolean;
  report: NormalizedAttempt;
  pairing: Pairing | null;
}

type PairableAttempt = RelayedAttempt & { via: string; id: string };

export const isRelayed = (report: NormalizedRecord): report is PairableAttempt =>
  report.type === "attempt" && (report as RelayedAttempt).via !== null && report.id !== null;

/**
 * LiteLLM and a `loadline proxy` behind it log the same calls with no id in common. This gives both records of a
 * call one key, mutating `records`. It returns extra records to write, which copy the gateway's tenant and request
 * id to the attempts that only the proxy logged.
 */
export async function pairRelayed(
  sql: Sql,
  records: readonly PairableAttempt[],
  now: number,
): Promise<NormalizedAttempt[]> {
  const extraRecords: NormalizedAttempt[] = [];
  for (const via of new Set(records.map((report) => report.via))) {
    const batch = records.filter((report) => report.via === via);
    for (const report of batch) report.shared_key = report.id;
    const { pairings, attempts } = await enforceDeadline(sql.begin((tx) => pairBatch(tx, via, batch, now)));
    for (const report of batch) applyPairingKey(report, pairings.get(report.id));
    extraRecords.push(...shareContext(attempts));
  }
  return extraRecords;
}

export const pruneRelayed = (sql: Sql, now: number) =>
  sql`delete from relayed_calls where arrived_at < ${now - PAIRING_RETENTION_MS}`;

async function pairBatch(tx: TransactionSql, via: string, batch: readonly PairableAttempt[], now: number) {
  const fromProxy = batch[0]?.native ?? false;
  const from = Math.min(...batch.map((report) => report.ts)) - MAX_SKEW_MS - (fromProxy ? MAX_CALL_DURATION_MS : 0);
  const to = Math.max(...batch.map(getEndTime)) + MAX_SKEW_MS;
  const [, , batchCalls, counterparts] = await Promise.all([
    tx`select pg_advisory_xact_lock(${LOCKS.relay}, hashtext(${via}))`,
    tx`insert into relayed_calls (via, id, from_proxy, ts, arrived_at, request_id, report)
       select ${via}, r->>'id', ${fromProxy}, (r->>'ts')::bigint, ${now}, r->>'request_id', r
       from jsonb_array_elements(${JSON.stringify(batch)}::text::jsonb) r on conflict do nothing`,
    tx<RelayedCall[]>`select id, from_proxy, report, pairing from relayed_calls
       where via = ${via} and id = any(${batch.map((report) => report.id)}::text[]) and from_proxy = ${fromProxy}`,
    tx<RelayedCall[]>`select id, from_proxy, report, pairing from relayed_calls
       where via = ${via} and ts between ${from} and ${Math.ceil(to)} and from_proxy <> ${fromProxy} and pairing is null`,
  ]);

  const unpaired = batchCalls.filter((call) => call.pairing === null);
  const pairs = fromProxy
    ? matchCalls<RelayedCall>(counterparts, unpaired)
    : matchCalls<RelayedCall>(unpaired, counterparts);
  for (const { gateway, proxy } of pairs) {
    const { labels, request_id, task_id } = gateway.report;
    proxy.pairing = {
      context: { labels, request_id, task_id },
      key: fromProxy ? buildPairingKey(gateway, proxy) : undefined,
    };
    gateway.pairing = {
      proxyRequest: proxy.report.request_id,
      key: fromProxy ? undefined : buildPairingKey(proxy, proxy),
    };
  }
  if (pairs.length > 0) {
    const changes = pairs.flatMap(({ gateway, proxy }) => [gateway, proxy]).map(({ id, pairing }) => ({ id, pairing }));
    await tx`update relayed_calls set pairing = change->'pairing'
      from jsonb_array_elements(${JSON.stringify(changes)}::text::jsonb) change where via = ${via} and id = change->>'id'`;
  }

  // On a resend too, as the first time may have failed after this transaction.
  const requests = batchCalls.map((call) => (fromProxy ? call.report.request_id : call.pairing?.proxyRequest) ?? null);
  const attempts = await tx<RelayedCall[]>`
    select id, from_proxy, report, pairing from relayed_calls
    where via = ${via} and from_proxy and request_id in (
      select request_id from relayed_calls
      where via = ${via} and from_proxy and request_id = any(${requests.filter((id) => id !== null)}::text[])
      group by request_id having count(pairing) between 1 and count(*) - 1)
    order by ts`;
  return { pairings: new Map(batchCalls.map((call) => [call.id, call.pairing])), attempts };
}

function buildPairingKey(first: RelayedCall, { report }: RelayedCall): Pairing["key"] {
  const { provider_request_id, labels } = report;
  return { shared_key: first.id, provider_request_id, provider: labels.provider };
}

function applyPairingKey(report: NormalizedAttempt, pairing: Pairing | null | undefined): void {
  if (!pairing?.key) return;
  report.shared_key = pairing.key.shared_key;
  report.provider_request_id = pairing.key.provider_request_id;
  if (report.labels.provider !== pairing.key.provider) report.sent_provider ??= report.labels.provider;
  report.labels = { ...report.labels, provider: pairing.key.provider };
}

/** Links are scoped by tenant, so a tenant on only some `attempts` would split their request. */
function shareContext(attempts: readonly RelayedCall[]): NormalizedAttempt[] {
  const contexts = new Map(
    attempts.flatMap(({ report, pairing }) => (pairing ? [[report.request_id, pairing.context]] : [])),
  );
  return attempts.flatMap(({ report, pairing }) => {
    const context = contexts.get(report.request_id);
    if (pairing || !context) return [];
    const labels = { ...report.labels };
    for (const label of LABELS) labels[label] ??= context.labels[label];
    return [{ ...report, ...context, labels, native: false, link_guessed: false }];
  });
}
