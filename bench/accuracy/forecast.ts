// Measures the quota forecast on synthetic daily peaks: node bench/accuracy/forecast.ts [SEED]
import { projectDemand } from "#lib/analysis/capacity/forecast/projection.ts";
import { SeededRandom } from "#lib/simulator/index.ts";
import { calculatePercentile, formatPercent } from "#lib/util/index.ts";

const SERIES_COUNT = 500;
const HISTORY_DAYS = 28;
const FUTURE_DAYS = 180;
/** The constants in trend.ts and projection.ts were chosen on seed 1. */
const HELD_OUT_SEED = 2027;

/** Returns the share of the limit on each day, before the weekly cycle and noise. Day 0 is today. */
type ShapeFactory = (random: SeededRandom) => (day: number) => number;

const GROWING_SHAPES: Record<string, ShapeFactory> = {
  Linear(random) {
    const [level, change] = [random.nextFloat(0.6, 0.85), random.nextFloat(0.15, 0.45)];
    return (day) => level + (change * day) / HISTORY_DAYS;
  },
  Exponential(random) {
    const [level, weeklyFactor] = [random.nextFloat(0.5, 0.85), random.nextFloat(1.07, 1.25)];
    return (day) => level * weeklyFactor ** (day / 7);
  },
  "Flat, then linear"(random) {
    const [level, onset, slope] = [
      random.nextFloat(0.3, 0.5),
      random.nextInteger(-18, -10),
      random.nextFloat(0.012, 0.02),
    ];
    return (day) => level + slope * Math.max(0, day - onset);
  },
};

const STATIONARY_SHAPES: Record<string, ShapeFactory> = {
  Flat(random) {
    const level = random.nextFloat(0.3, 0.7);
    return () => level;
  },
  "Level shift"(random) {
    const [level, shiftDay] = [random.nextFloat(0.3, 0.45), random.nextInteger(-22, -6)];
    return (day) => (day < shiftDay ? level : 1.6 * level);
  },
};

/** Adds a weekend dip, autocorrelated noise of 2% to 10%, and a spike on 3% of the past days. */
function createSeries(createShape: ShapeFactory, random: SeededRandom) {
  const getLevel = createShape(random);
  const [weekendFactor, noise, correlation] = [
    random.nextFloat(0.3, 1),
    random.nextFloat(0.02, 0.1),
    random.nextFloat(0, 0.3),
  ];
  const firstWeekday = random.nextInteger(0, 6);
  let deviation = 0;
  return Array.from({ length: HISTORY_DAYS + FUTURE_DAYS }, (_, index) => {
    const day = index - HISTORY_DAYS;
    deviation = correlation * deviation + noise * random.nextNormal();
    const spike = day < 0 && random.nextBoolean(0.03) ? random.nextFloat(1.3, 2.5) : 1;
    const cycle = (firstWeekday + index) % 7 >= 5 ? weekendFactor : 1;
    return { day, value: getLevel(day) * cycle * spike * Math.exp(deviation) };
  });
}

const random = new SeededRandom(Number(process.argv[2] ?? HELD_OUT_SEED));

const runTrials = (createShape: ShapeFactory) =>
  Array.from({ length: SERIES_COUNT }, () => {
    const series = createSeries(createShape, random);
    const actual = series.find(({ day, value }) => day >= 0 && value >= 1)?.day ?? Number.POSITIVE_INFINITY;
    return { actual, ...projectDemand(series.slice(0, HISTORY_DAYS), 1) };
  });

const formatShare = <Item>(items: Item[], isCounted: (item: Item) => unknown) =>
  formatPercent(items.filter(isCounted).length / items.length);

console.log("| Growth | Trend found | Median error | p90 error | Within the range | Ticket if it crosses in a week |");
console.log("|---|---|---|---|---|---|");
for (const [name, createShape] of Object.entries(GROWING_SHAPES)) {
  const trials = runTrials(createShape);
  const dated = trials.flatMap(({ actual, crossing }) => (crossing ? { actual, ...crossing } : []));
  const errors = dated.map(({ actual, expected }) => Math.abs(actual - expected));
  const cells = [
    name,
    formatShare(trials, ({ crossing }) => crossing),
    ...[50, 90].map((percent) => `${calculatePercentile(errors, percent)} days`),
    formatShare(dated, ({ actual, earliest, latest }) => actual >= earliest && actual <= (latest ?? actual)),
    formatShare(
      trials.filter(({ actual }) => actual <= 7),
      ({ crossing }) => crossing && crossing.expected <= 14,
    ),
  ];
  console.log(`| ${cells.join(" | ")} |`);
}

console.log("\n| No growth | Reported as growing | Ticket |\n|---|---|---|");
for (const [name, createShape] of Object.entries(STATIONARY_SHAPES)) {
  const trials = runTrials(createShape);
  const growing = formatShare(trials, ({ status }) => status === "growing");
  console.log(
    `| ${name} | ${growing} | ${formatShare(trials, ({ crossing }) => crossing && crossing.expected <= 14)} |`,
  );
}
