import { DAY, MINUTE } from "#lib/util/pure.ts";

/** Converts epoch milliseconds to whole minutes since the epoch, the unit of rollup buckets. */
export const toEpochMinute = (time: number) => Math.floor(time / MINUTE);

/** Converts epoch milliseconds to whole UTC days since the epoch, the unit of record partitions. */
export const toEpochDay = (time: number) => Math.floor(time / DAY);
