/** The most pools and caps in one lease, and the most flows in one of its pools. */
export const LEASE_SIZE_LIMITS = { pools: 500, caps: 1000, flows: 2000 } as const;
