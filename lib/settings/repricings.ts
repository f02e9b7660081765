import { inArray, lte } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { repricings } from "#db/schema/repricings.ts";
import type { PriceOverride } from "#lib/providers/index.ts";
import { MINUTE } from "#lib/util/index.ts";

/** Longer than a replica's settings cache and a write's deadline together. */
const STALE_PRICE_WINDOW_MS = 2 * MINUTE;

export interface Repricing {
  id: number;
  price: PriceOverride;
  receivedFrom: number;
}

/** Queues a pass over all records that `price` covers, and a later one for those in flight with the old price. */
export async function enqueueRepricing(
  orm: Pick<Database["orm"], "insert">,
  price: PriceOverride,
  now: number,
): Promise<void> {
  await orm.insert(repricings).values([
    { price, dueAt: 0, receivedFrom: 0 },
    { price, dueAt: now + STALE_PRICE_WINDOW_MS, receivedFrom: now - STALE_PRICE_WINDOW_MS },
  ]);
}

export const listDueRepricings = async ({ orm }: Database, now: number) =>
  (await orm.select().from(repricings).where(lte(repricings.dueAt, now))) as Repricing[];

export async function deleteRepricings({ orm }: Database, finished: readonly Repricing[]): Promise<void> {
  await orm.delete(repricings).where(
    inArray(
      repricings.id,
      finished.map(({ id }) => id),
    ),
  );
}
