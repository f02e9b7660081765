import { bigint, integer, pgTable, smallint } from "drizzle-orm/pg-core";
import { bytea } from "../bytea.ts";

/** The state of each write partition's latest transaction, written from outside of it. A migration makes it unlogged. */
export const writePartitions = pgTable("write_partitions", {
  /** The lowest shard that the transaction locks. */
  shard: smallint().primaryKey(),
  /** Advances while a long transaction makes progress. */
  heartbeat: integer().notNull().default(0),
  /** The write that claimed `keys`. */
  part: bigint({ mode: "number" }).notNull().default(0),
  /** The hashes of its ids that can match a record of another tenant, as little-endian doubles. */
  keys: bytea(),
});
