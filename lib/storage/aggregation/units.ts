import { MICROS_PER_MS, PICO_PER_USD } from "#lib/model/index.ts";

export const toMicroseconds = (ms: number | null) => (ms === null ? 0 : Math.round(ms * MICROS_PER_MS));
export const toPicodollars = (usd: number | null) => (usd === null ? 0 : Math.round(usd * PICO_PER_USD));

/** 1 adds a contribution to the rollups; -1 retracts it. */
export type ContributionSign = 1 | -1;
