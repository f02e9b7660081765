import { getHeadroomTone } from "./status.ts";

const HEIGHT = 20;
const MAX_BARS = 60;
const FILLS = { neutral: "fill-series-0/55", warn: "fill-warn-mark", danger: "fill-danger" };

/** The share of its limit that a pool used, step by step: a full bar is the limit, and unknown is a gap. */
export function LoadStrip({ headrooms }: { headrooms: (number | null)[] }) {
  const stepsPerBar = Math.ceil(headrooms.length / (MAX_BARS + 1)) || 1;
  const barCount = Math.ceil(headrooms.length / stepsPerBar);
  const paths = { track: "", neutral: "", warn: "", danger: "" };
  for (let barIndex = 0; barIndex < barCount; barIndex++) {
    const definedHeadrooms = headrooms
      .slice(barIndex * stepsPerBar, (barIndex + 1) * stepsPerBar)
      .filter((headroom) => headroom !== null);
    if (!definedHeadrooms.length) continue;
    const lowest = Math.min(...definedHeadrooms);
    const buildBarPath = (height: number) => `M${barIndex},${HEIGHT}v${-height.toFixed(1)}h.75V${HEIGHT}z`;
    paths.track += buildBarPath(HEIGHT);
    paths[getHeadroomTone(lowest)] += buildBarPath(Math.min(1, 1 - lowest) * HEIGHT);
  }
  return (
    <svg
      aria-hidden="true"
      data-load-strip
      viewBox={`0 0 ${barCount || 1} ${HEIGHT}`}
      preserveAspectRatio="none"
      height={HEIGHT}
      className="w-full min-w-32"
    >
      <path d={paths.track} className="fill-subtle" />
      {(["neutral", "warn", "danger"] as const).map((tone) => (
        <path key={tone} d={paths[tone]} className={FILLS[tone]} />
      ))}
    </svg>
  );
}
