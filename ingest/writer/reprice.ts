import type { Database } from "#db/connect.ts";
import { OVERFLOW_LABEL } from "#lib/model/index.ts";
import { calculateCost, matchesPriceOverride } from "#lib/providers/index.ts";
import type { Store } from "#lib/query/index.ts";
import { deleteRepricings, listDueRepricings, resolvePriceAliases, type SettingsStore } from "#lib/settings/index.ts";
import { createRowFilter, isAttempt, type RecordRow } from "#lib/storage/index.ts";
import { DAY } from "#lib/util/index.ts";
import type { RecordWriter } from "./writer.ts";

interface RepricingDependencies {
  db: Database;
  settings: SettingsStore;
  store: Store;
  sink: RecordWriter;
}

/** Recomputes the cost of the stored attempts that a changed price covers. A cost that the sender gave stays. */
export async function repriceRecords(
  { db, settings, store, sink }: RepricingDependencies,
  now: number,
  signal?: AbortSignal,
) {
  const due = await listDueRepricings(db, now);
  if (due.length === 0) return;
  settings.invalidateCache();
  const { prices, aliases } = await settings.getSnapshot();
  const changedPrices = resolvePriceAliases(
    due.map(({ price }) => price),
    aliases,
  );
  const calculateNewCost = (row: RecordRow) =>
    isAttempt(row) &&
    row.record.cost_usd === null &&
    changedPrices.some((price) => matchesPriceOverride(price, row.record))
      ? calculateCost(row.record, prices)
      : row.cost_usd;

  const providers = [...new Set(changedPrices.map(({ provider }) => provider)), OVERFLOW_LABEL];
  const { condition } = await createRowFilter(store, { provider: providers });
  const receivedFrom = Math.min(...due.map((repricing) => repricing.receivedFrom));
  await sink.reviseRows(
    {
      from: Math.min(...changedPrices.map(({ valid_from }) => (valid_from ? Date.parse(valid_from) : 0))),
      to: Date.now() + DAY,
      condition: db.sql`${condition} and received_at >= ${new Date(receivedFrom)}`,
      needsRevision: (row) => calculateNewCost(row) !== row.cost_usd,
      reviseRows(_tx, _context, change, rows) {
        for (const row of rows) {
          change.removeRow(row);
          change.added.add({ ...row, serial: 0, cost_usd: calculateNewCost(row) });
        }
      },
    },
    signal,
  );
  if (!signal?.aborted) await deleteRepricings(db, due);
}
