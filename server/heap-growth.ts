import { constants, PerformanceObserver } from "node:perf_hooks";
import { getHeapStatistics, setFlagsFromString } from "node:v8";

const MIN_GROWTH_PERCENT = 30;
const MAX_GROWTH_PERCENT = 150;
/** A smaller heap may grow to this size, because frequent full collections cost a quarter of the ingest rate. */
const UNRESTRICTED_HEAP_BYTES = 220e6;

function setHeapGrowth(): void {
  const percent = Math.round(100 * (UNRESTRICTED_HEAP_BYTES / getHeapStatistics().used_heap_size - 1));
  setFlagsFromString(`--heap-growing-percent=${Math.min(Math.max(percent, MIN_GROWTH_PERCENT), MAX_GROWTH_PERCENT)}`);
}

/** Bounds the heap's growth between full collections. With much memory, V8 otherwise allows four times the live size. */
export function limitHeapGrowth(): void {
  setHeapGrowth();
  new PerformanceObserver((list) => {
    const entries = list.getEntries() as { detail?: { kind?: number } }[];
    if (entries.some(({ detail }) => detail?.kind === constants.NODE_PERFORMANCE_GC_MAJOR)) setHeapGrowth();
  }).observe({ type: "gc" });
}
