import type { ChartMark } from "./types.ts";

/** Returns the shaded `marks` between `from` and `to`. Overlaps of one tone merge, since stacked tints hide the lines. */
export function mergeMarks(marks: ChartMark[], from: number, to: number): ChartMark[] {
  const merged: ChartMark[] = [];
  for (const mark of marks
    .filter((candidate) => candidate.tone !== "info" && candidate.from < to && candidate.to > from)
    .sort((a, b) => a.from - b.from)) {
    const last = merged.findLast(({ tone }) => tone === mark.tone);
    if (last && mark.from <= last.to) last.to = Math.max(last.to, mark.to);
    else merged.push({ ...mark });
  }
  return merged;
}
