/** Parses the arguments `[scale] [part ...]` of a benchmark that has several parts. */
const [scaleArgument = "1", ...requestedParts] = process.argv.slice(2);

export const scaleCount = (count: number) => Math.round(count * Number(scaleArgument));

/** Runs those of `parts` that the arguments name, or all of them. */
export async function runRequestedParts(parts: Record<string, () => Promise<void>>): Promise<void> {
  for (const name of requestedParts.length > 0 ? requestedParts : Object.keys(parts)) {
    const runPart = parts[name];
    if (!runPart) throw new Error(`There is no part ${name}. Choose from: ${Object.keys(parts).join(", ")}`);
    await runPart();
  }
}
