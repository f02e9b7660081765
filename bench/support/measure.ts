export async function measureMs(task: () => unknown): Promise<number> {
  const start = performance.now();
  await task();
  return performance.now() - start;
}

/** Returns the `percent` percentile of `values` by the nearest-rank method. */
export const calculateNearestRank = (values: readonly number[], percent: number) =>
  values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1] ?? Number.NaN;

/** The median of several runs, after some that warm up. */
export async function measureMedianMs(task: (run: number) => unknown, runs = 9, warmUps = 2): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < warmUps + runs; run++) times.push(await measureMs(() => task(run)));
  return calculateNearestRank(times.slice(warmUps), 50);
}

/** Runs `task` on each of `items`, with at most `concurrency` in flight. */
export async function runConcurrently<Item>(
  items: Iterable<Item>,
  concurrency: number,
  task: (item: Item) => Promise<unknown>,
) {
  const iterator = items[Symbol.iterator]();
  const runWorker = async () => {
    for (let next = iterator.next(); !next.done; next = iterator.next()) await task(next.value);
  };
  await Promise.all(Array.from({ length: concurrency }, runWorker));
}

const numberFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** Prints rows as a Markdown table, with numbers to three digits. */
export function printTable(title: string, rows: readonly Record<string, string | number>[]): void {
  const names = [...new Set(rows.flatMap(Object.keys))];
  const formatCell = (value: string | number = "") => (typeof value === "number" ? numberFormat.format(value) : value);
  const lines = [names, ...rows.map((row) => names.map((name) => formatCell(row[name])))];
  const widths = names.map((_, index) => Math.max(...lines.map((line) => line[index]!.length)));
  const separator = widths.map((concurrency) => "-".repeat(concurrency));
  console.log(`\n${title}\n`);
  for (const line of lines.toSpliced(1, 0, separator)) {
    console.log(`| ${line.map((cell, index) => cell.padEnd(widths[index]!)).join(" | ")} |`);
  }
}
