import { Grouping, type LabelDimension, OVERFLOW_LABEL } from "#lib/model/index.ts";
import { LABEL_NAMES_DIMENSION, scanRollups, selectCube, toEpochDay, toEpochMinute } from "#lib/storage/index.ts";
import { ceilTo, DAY, floorTo, HOUR } from "#lib/util/index.ts";
import type { Store } from "../store.ts";
import { listAttributeNames } from "../tenants/store.ts";
import type { LabelList, LabelSummary } from "./schemas.ts";

const LISTING_DAYS = 30;
const MAX_LISTED_LABELS = 200;

function listAllLabels({ sql }: Store, now: number): Promise<LabelSummary[]> {
  const firstDay = toEpochDay(now) - LISTING_DAYS;
  return sql<LabelSummary[]>`
    select name, label as dimension,
      (select count(*) from label_values where dimension = label and last_day >= ${firstDay})::int4 as cardinality,
      exists (select from overflow_days where dimension = label and day >= ${firstDay}) as overflowed
    from (
      select value as name, 'labels.' || value as label from label_values
      where dimension = ${LABEL_NAMES_DIMENSION} and last_day >= ${firstDay}
      order by last_day desc, value limit ${MAX_LISTED_LABELS}
    ) names order by name`;
}

/** Recomputes `label` from the rollups of `tenants` alone; `null` if none of their records has it. */
async function summariseForTenants(store: Store, label: LabelSummary, tenants: readonly string[], now: number) {
  const dimension = label.dimension as LabelDimension;
  const grouping = new Grouping([dimension], { tenant: [...tenants] }, new Map());
  await scanRollups(store, {
    cube: selectCube([dimension, "tenant"]),
    edges: [floorTo(now - LISTING_DAYS * DAY, HOUR), ceilTo(now + 1, HOUR)].map(toEpochMinute),
    measures: [],
    filter: grouping.filter,
    getGroupIndex: (series) => grouping.getGroupIndex(series),
  });
  const values = grouping.labels.map((labels) => labels[dimension]).filter((value) => value != null);
  const overflowed = values.includes(OVERFLOW_LABEL);
  return values.length === 0 ? null : { ...label, cardinality: values.length - Number(overflowed), overflowed };
}

/** Lists the custom labels and tenant attributes in use: those of `tenants`, or all if it is `null`. */
export async function listCustomDimensions(
  store: Store,
  tenants: readonly string[] | null,
  now: number,
): Promise<LabelList> {
  const [allLabels, attributes] = await Promise.all([
    listAllLabels(store, now),
    listAttributeNames(store.sql, tenants),
  ]);
  const labels: LabelSummary[] = [];
  for (const label of allLabels) {
    const visible = tenants ? await summariseForTenants(store, label, tenants, now) : label;
    if (visible) labels.push(visible);
  }
  return {
    labels,
    attributes: attributes.map((attribute) => ({ ...attribute, dimension: `tenant.${attribute.name}` })),
  };
}
