// biome-ignore-all lint/suspicious/noExplicitAny: records are as loose here as they are on the wire

/** A native record. `key_tenants` is not sent: it is the scope of the key that sent the record. */
type NativeRecord = Record<string, any>;

const WINDOW_MS = 5 * 60_000;

/** From the highest key to the lowest: the field that holds it, and its scope. */
const KEYS: [string, (r: NativeRecord) => unknown[]][] = [
  ["provider_request_id", (r) => [r.provider]],
  ["id", (r) => [r.tenant, r.provider]],
  [
    "attempt",
    (r) => [
      r.request_id ?? r.ts,
      r.tenant,
      r.provider,
      r.account,
      r.model.replace(/-\d{4}-\d\d-\d\d$/, ""),
      r.region,
      r.service_tier,
    ],
  ],
];

const listValues = (call: NativeRecord[], field: string) => call.flatMap((r) => r[field] ?? []);

function differInKey(a: NativeRecord[], b: NativeRecord[], field: string): boolean {
  const [valuesOfA, valuesOfB] = [listValues(a, field), listValues(b, field)];
  return valuesOfA.length > 0 && valuesOfB.length > 0 && !valuesOfA.some((value) => valuesOfB.includes(value));
}

function isWithinScope(call: NativeRecord[], other: NativeRecord[]): boolean {
  const tenants = listValues(other, "tenant");
  return call.every(
    (r) => !r.key_tenants || (tenants.length > 0 && tenants.every((tenant) => r.key_tenants.includes(tenant))),
  );
}

/** Merges the records of each call by comparing every pair. The earliest record wins each field. Times must be distinct. */
export function mergeDuplicates(records: NativeRecord[]): NativeRecord[] {
  const sorted = records.toSorted((a, b) => a.ts - b.ts);
  const calls = new Map(sorted.map((r) => [r, [r]]));
  for (const [rank, [field, getScope]] of KEYS.entries()) {
    const keys = sorted.map((r) => r[field] && JSON.stringify([r[field], getScope(r)]));
    const pairs = sorted.flatMap((a, first) =>
      sorted
        .filter(
          (b, second) => second > first && keys[first] && keys[first] === keys[second] && b.ts - a.ts <= WINDOW_MS,
        )
        .map((b) => ({ a, b })),
    );
    for (const { a, b } of pairs.sort((x, y) => x.b.ts - x.a.ts - (y.b.ts - y.a.ts))) {
      const [callOfA, callOfB] = [calls.get(a)!, calls.get(b)!];
      const hasConflict = KEYS.slice(0, rank).some(([higher]) => differInKey(callOfA, callOfB, higher));
      if (callOfA === callOfB || hasConflict || !isWithinScope(callOfA, callOfB) || !isWithinScope(callOfB, callOfA))
        continue;
      const call = [...callOfA, ...callOfB];
      for (const r of call) calls.set(r, call);
    }
  }
  return [...new Set(calls.values())].map((call) => Object.assign({}, ...call.sort((a, b) => b.ts - a.ts)));
}
