import { eq } from "drizzle-orm";
import { LRUCache } from "lru-cache";
import type { Database } from "#db/connect.ts";
import { apiKeys } from "#db/schema/access.ts";
import type { CustomLabels } from "#lib/model/index.ts";
import { SECOND } from "#lib/util/index.ts";

/** Upper bound on how long another replica applies a key's previous labels. */
const CACHE_TTL_MS = 2 * SECOND;
const MAX_CACHED_KEYS = 10_000;

/** Caches the default labels of API keys, by key id. */
export const createKeyLabelsCache = ({ orm }: Database) =>
  new LRUCache<number, { labels: CustomLabels | null }>({
    max: MAX_CACHED_KEYS,
    ttl: CACHE_TTL_MS,
    ignoreFetchAbort: true,
    async fetchMethod(keyId) {
      const [key] =
        keyId === 0 ? [] : await orm.select({ labels: apiKeys.labels }).from(apiKeys).where(eq(apiKeys.id, keyId));
      return { labels: key && Object.keys(key.labels).length > 0 ? key.labels : null };
    },
  });
