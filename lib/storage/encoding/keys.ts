export const SCOPE_COUNT = 4096;

/**
 * Ids are indexed as 52-bit hashes: 40 bits of the id, then 12 of its scope (a provider or tenant). So an id can be
 * looked up in any scope as a range, and ids that every tenant uses do not collide on one key.
 * Hashes are stored, so this function can never change.
 */
export function hashId(id: string, scope: string | null): number {
  let low = 0x811c9dc5 | 0;
  let high = 0x2545f491;
  for (let index = 0; index < id.length; index++) {
    const code = id.charCodeAt(index);
    low = Math.imul(low ^ code, 0x01000193);
    high = Math.imul(high + code, 0x9e3779b1) ^ (high >>> 15);
  }
  low = Math.imul(low ^ (low >>> 16) ^ high, 0x85ebca6b);
  return (((low ^ (low >>> 13)) >>> 0) * 256 + (high >>> 24)) * SCOPE_COUNT + hashScope(scope);
}

/** Returns an integer below `SCOPE_COUNT`. */
export function hashScope(scope: string | null): number {
  let hash = 0;
  if (scope !== null)
    for (let index = 0; index < scope.length; index++) hash = Math.imul(hash + scope.charCodeAt(index), 0x9e3779b1);
  return hash >>> 20;
}
