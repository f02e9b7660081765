import { hash } from "node:crypto";
import type { NormalizedRecord } from "#lib/model/index.ts";
import { UNREAD_VALUES } from "./reader.ts";

/** The fields that do not depend on an alias, a price or a classification rule. Digests are stored, so it is fixed. */
function listContentFields(record: NormalizedRecord): unknown[] {
  const { provider, model, account, region, project, route, tenant, workload, service_tier } = record.labels;
  const labels = [
    record.sent_provider ?? provider,
    model,
    account,
    region,
    project,
    route,
    tenant,
    workload,
    service_tier,
  ];
  if (record.type === "queue") return [labels, record.queue, record.depth, record.oldest_age_ms];
  if (record.type === "task") return [labels, record.task_id, record.accepted];
  const { status, input_tokens, output_tokens, latency_ms, cost_usd, request_id, task_id } = record;
  return [labels, status, input_tokens, output_tokens, latency_ms, cost_usd, request_id, task_id];
}

/** Hashes the values of `record`, read from `entry`, so that the result is independent of the file's formatting. */
export function computeContentDigest(record: NormalizedRecord, entry: unknown, shiftMs: number): string {
  const { labels, [UNREAD_VALUES]: unread } = entry as Record<string | symbol, unknown>;
  const customLabels = Object.entries(labels ?? {}).sort();
  const content = [record.type, record.ts - shiftMs, listContentFields(record), customLabels, unread];
  return hash("sha256", JSON.stringify(content), "hex").slice(0, 20);
}

/** Counts digests in an open-addressing table, because a file can have more rows than a `Map` has room for. */
export class OccurrenceCounter {
  private hashes = new Float64Array(1024);
  private counts = new Uint32Array(1024);
  private size = 0;

  /** Returns the number of earlier calls with the same `digest`. */
  countOccurrence(digest: string): number {
    if (this.size * 2 > this.hashes.length) this.growTable();
    const slot = this.claimSlot(Number.parseInt(digest.slice(0, 13), 16));
    const count = this.counts[slot] ?? 0;
    if (count === 0) this.size++;
    this.counts[slot] = count + 1;
    return count;
  }

  private claimSlot(value: number): number {
    let slot = value % this.hashes.length;
    while (this.counts[slot] !== 0 && this.hashes[slot] !== value) slot = (slot + 1) % this.hashes.length;
    this.hashes[slot] = value;
    return slot;
  }

  private growTable(): void {
    const { hashes, counts } = this;
    this.hashes = new Float64Array(hashes.length * 2);
    this.counts = new Uint32Array(hashes.length * 2);
    counts.forEach((count, slot) => {
      if (count > 0) this.counts[this.claimSlot(hashes[slot] ?? 0)] = count;
    });
  }
}
