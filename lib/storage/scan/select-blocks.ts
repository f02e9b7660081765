import type { Sql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import type { Measure } from "#lib/model/index.ts";
import type { RollupBlock } from "../rollups/block.ts";
import { isCustomColumn } from "../rollups/label-sets.ts";
import { getLabelPartRange, getShardIndex, getShardPart, type Tier } from "../rollups/tiers.ts";
import type { TierRange } from "./plan.ts";

export interface BlockSelection {
  measures: readonly Measure[];
  /** The label columns to read. Of a `perLabel` cube, only the blocks of the first custom one are read. */
  columns: readonly string[];
  /** Reads all label columns, and not only `columns`. */
  everyColumn?: boolean;
  /** If set, blocks that hold none of these tenants may be omitted. */
  tenants?: readonly (string | null)[];
}

/** One stored row of `rollups`. */
export interface BlockVersion {
  /** Differs between any two rows, and between the versions of one. */
  key: string;
  tier: number;
  bucket: number;
  /** The size of all of its columns. */
  bytes: number;
}

export interface VersionedBlock extends Pick<BlockVersion, "key"> {
  block: RollupBlock;
}

/** `xmin` is the transaction that wrote the row. */
const VERSION_COLUMN = "int2send(tier) || int4send(bucket) || int4send(bytes) || int8send(part) || xidsend(xmin)";
const VERSION_BYTES = 22;

/** Lists the inclusive ranges of `part` that `selection` needs from `tier`. */
function listPartRanges(tier: Tier, { columns, tenants }: BlockSelection): [number, number][] {
  if (tier.cube.perLabel) return [getLabelPartRange(columns.find(isCustomColumn) ?? "")];
  if (!tenants || tenants.length >= tier.shards / 2) return [[0, Number.MAX_SAFE_INTEGER]];
  return [...new Set(tenants.map((tenant) => getShardIndex(tier, tenant)))].flatMap((shard): [number, number][] => [
    [shard, shard],
    [getShardPart(shard, 1), getShardPart(shard + 1, 1) - 1],
  ]);
}

/** Returns the parameters of `buildSpanSource`. */
function formatSpans(ranges: readonly TierRange[], selection: BlockSelection): string[] {
  const spans = ranges.flatMap(({ tier, from, to }) =>
    listPartRanges(tier, selection).map((parts) => [tier.id, from, to, ...parts]),
  );
  return [0, 1, 2, 3, 4].map((field) => formatIntegerArray(spans.map((span) => span[field]!)));
}

/** `offset 0` keeps the join as written: an index range for each span, however many the planner expects. */
const buildSpanSource = (columns: string) => `
  unnest($1::text::int2[], $2::text::int4[], $3::text::int4[], $4::text::int8[], $5::text::int8[])
    as span (tier, low, high, first_part, last_part),
  lateral (
    select ${VERSION_COLUMN} as version ${columns} from rollups
    where tier = span.tier and bucket >= span.low and bucket < span.high
      and part between span.first_part and span.last_part offset 0
  ) block`;

/** One row for all blocks, because a row for each would take longer to parse than a cached block takes to add. */
const LIST_STATEMENT = `select string_agg(version, '') as versions from ${buildSpanSource("")}`;

export async function listBlockVersions(
  sql: Sql,
  ranges: readonly TierRange[],
  selection: BlockSelection,
): Promise<BlockVersion[]> {
  const [row] = await sql.unsafe<{ versions: Buffer | null }[]>(LIST_STATEMENT, formatSpans(ranges, selection), {
    prepare: true,
  });
  const packed = row?.versions ?? Buffer.alloc(0);
  const versions: BlockVersion[] = [];
  for (let offset = 0; offset < packed.length; offset += VERSION_BYTES) {
    versions.push({
      key: packed.toString("latin1", offset, offset + VERSION_BYTES),
      tier: packed.readInt16BE(offset),
      bucket: packed.readInt32BE(offset + 2),
      bytes: packed.readInt32BE(offset + 6),
    });
  }
  return versions;
}

/** Reads only the selected measures: PostgreSQL stores large values apart, so the others cost nothing. */
export async function selectBlocks(
  sql: Sql,
  ranges: readonly TierRange[],
  selection: BlockSelection,
): Promise<VersionedBlock[]> {
  const { measures, columns, everyColumn } = selection;
  const selected = ["tier", "bucket", "retracts", "series", ...measures];
  const parameters = formatSpans(ranges, selection);
  if (everyColumn) selected.push("labels");
  else if (columns.length > 0) {
    parameters.push(JSON.stringify(columns));
    selected.push(
      "(select json_object_agg(name, labels -> name) from json_array_elements_text($6::text::json) name) as labels",
    );
  }
  const statement = `select block.* from ${buildSpanSource(`, ${selected.join(", ")}`)}`;
  const rows = await sql.unsafe<(RollupBlock & { version: Buffer })[]>(statement, parameters, { prepare: true });
  return rows.map((block) => ({ key: block.version.toString("latin1"), block }));
}
