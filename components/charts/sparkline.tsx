const WIDTH = 96;
const HEIGHT = 22;

interface SparklineProps {
  values: (number | null)[];
  /** The minimum domain of the y axis. */
  span?: readonly [number, number];
}

/** A row's trend. It is one path, since a table holds fifty of them. */
export function Sparkline({ values, span = [0, 0] }: SparklineProps) {
  const definedValues = values.filter((value) => value !== null);
  const low = Math.min(span[0], ...definedValues);
  const high = Math.max(span[1], ...definedValues);
  const getX = (step: number) => 1 + (step / Math.max(1, values.length - 1)) * (WIDTH - 2);
  const getY = (value: number) => HEIGHT - 2 - ((value - low) / (high - low || 1)) * (HEIGHT - 4);
  const path = values.map((value, step) => {
    if (value === null) return "";
    const point = `${getX(step).toFixed(1)},${getY(value).toFixed(1)}`;
    return values[step - 1] == null ? `M${point}h0` : `L${point}`;
  });
  return (
    <svg aria-hidden="true" data-sparkline width={WIDTH} height={HEIGHT} className="fill-none stroke-series-0">
      <path d={path.join("")} strokeWidth={1.25} strokeLinecap="round" strokeLinejoin="round" />
    </svg>
  );
}
