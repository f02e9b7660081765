/** The limits that governors share. All but `concurrency` are per minute. */
export const QUOTA_KINDS = ["rpm", "tpm", "input_tpm", "output_tpm", "concurrency"] as const;
export type QuotaKind = (typeof QUOTA_KINDS)[number];

/** A limit, demand or allowance for each kind. An absent limit or allowance is unknown; any other absent amount is 0. */
export type QuotaAmounts = Partial<Record<QuotaKind, number>>;

/** The part of a pool that a governor uses until Loadline grants it a share. */
export const INITIAL_QUOTA_SHARE = 0.05;

/** Builds amounts from `getAmount`, omitting each kind for which it returns `undefined` or a non-finite number. */
export function mapQuotaKinds(getAmount: (kind: QuotaKind) => number | undefined): QuotaAmounts {
  const amounts: QuotaAmounts = {};
  for (const kind of QUOTA_KINDS) {
    const amount = getAmount(kind);
    if (Number.isFinite(amount)) amounts[kind] = amount;
  }
  return amounts;
}

export const sumQuotaAmounts = (items: readonly QuotaAmounts[]) =>
  mapQuotaKinds((kind) => items.reduce((total, amounts) => total + (amounts[kind] ?? 0), 0));

/** Returns the highest ratio of `amounts` to `limits` over all kinds, or `null` if no limit is known. */
export function calculateDominantShare(amounts: QuotaAmounts, limits: QuotaAmounts): number | null {
  const ratios = QUOTA_KINDS.flatMap((kind) => (limits[kind] ? (amounts[kind] ?? 0) / limits[kind] : []));
  return ratios.length === 0 ? null : Math.max(...ratios);
}
