/** Advisory lock numbers, from a range that other users of the database are unlikely to take. */
const BASE = 0x4c4c_0000;

/** Tenants are hashed into this many shards, each with a lock. Replicas must agree, so a change needs a migration. */
export const WRITE_SHARD_COUNT = 16;

export const LOCKS = {
  migration: BASE + 1,

  clusterUser: BASE + 3,
  clusterServer: BASE + 4,
  settings: BASE + 9,
  users: BASE + 5,
  instanceSecret: BASE + 6,
  /** Every write holds it in shared mode, so an exclusive holder pauses them all. */
  writer: BASE + 20,
  /** The first of `WRITE_SHARD_COUNT` consecutive locks. */
  firstShard: BASE + 100,
  series: BASE + 21,
  partitions: BASE + 22,
  reporting: BASE + 70,
  builder: BASE + 23,
  leases: BASE + 60,
  relay: BASE + 16,
  alertConfiguration: BASE + 40,
  versionedEdit: BASE + 41,
} as const;
