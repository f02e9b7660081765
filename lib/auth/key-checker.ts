import { and, eq, isNull } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { apiKeys } from "#db/schema/access.ts";
import { MINUTE, SECOND } from "#lib/util/index.ts";
import { GRANTS, type Principal } from "./principal.ts";
import { hashSecret } from "./secrets.ts";

/** Upper bound on how long another replica accepts a revoked key. */
const KEY_CACHE_TTL_MS = 2 * SECOND;
const ADMIN_KEY_PRINCIPAL: Principal = {
  kind: "key",
  name: "LOADLINE_ADMIN_KEY",
  keyId: 0,
  permissions: GRANTS.admin,
  tenants: null,
};

export interface KeyChecker {
  checkKey(key: string, now: number): Promise<Principal | null>;
  /** Clears the cache, so that a revocation takes effect immediately on this replica. */
  clearCache(): void;
}

/** Validates API keys with at most one query per valid key every `KEY_CACHE_TTL_MS`. */
export function createKeyChecker({ orm }: Database, adminKey: string | undefined): KeyChecker {
  const adminHash = adminKey && hashSecret(adminKey);
  const cache = new Map<string, { expiresAt: number; principal: Promise<Principal | null> }>();

  async function loadPrincipal(hash: string, now: number): Promise<Principal | null> {
    const [key] = await orm
      .select()
      .from(apiKeys)
      .where(and(eq(apiKeys.hash, hash), isNull(apiKeys.revokedAt)));
    if (!key) return null;
    if (!key.lastUsedAt || now - key.lastUsedAt.getTime() > MINUTE) {
      // Write errors are ignored, so that read requests succeed when the disk is full.
      orm
        .update(apiKeys)
        .set({ lastUsedAt: new Date(now) })
        .where(eq(apiKeys.id, key.id))
        .catch(() => {});
    }
    const permissions = [...new Set(key.scopes.flatMap((scope) => GRANTS[scope]))];
    return { kind: "key", name: key.name, keyId: key.id, permissions, tenants: key.tenants };
  }

  return {
    async checkKey(key, now) {
      const hash = hashSecret(key);
      if (hash === adminHash) return ADMIN_KEY_PRINCIPAL;
      const cached = cache.get(hash);
      if (cached && now < cached.expiresAt) return cached.principal;
      const principal = loadPrincipal(hash, now);
      cache.set(hash, { expiresAt: now + KEY_CACHE_TTL_MS, principal });
      // Only valid keys stay cached, so invalid keys cannot exhaust memory.
      const evictEntry = () => cache.delete(hash);
      principal.then((found) => found ?? evictEntry(), evictEntry);
      return principal;
    },
    clearCache: () => cache.clear(),
  };
}
