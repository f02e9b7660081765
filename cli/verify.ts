import { Command } from "commander";
import { verifyRollups } from "#lib/storage/index.ts";
import { readConfig } from "#server/config.ts";
import { openServices } from "#server/open-services.ts";

const MAX_PRINTED_DIFFERENCES = 20;

async function verifyDatabase() {
  await using services = await openServices(readConfig(process.env));
  return await verifyRollups(services.store);
}

export const verifyCommand = new Command("verify")
  .description("recompute the rollups from the raw records and compare; exits 1 if they differ")
  .option("--json", "print the result as JSON")
  .action(async ({ json }: { json?: boolean }) => {
    const result = await verifyDatabase();
    const { ok, records, differences } = result;
    if (!ok) process.exitCode = 1;
    if (json) return console.log(JSON.stringify(result));
    for (const { tier, ts, measures } of differences.slice(0, MAX_PRINTED_DIFFERENCES))
      console.log(`${ts}  ${tier}: ${measures.join(", ")}`);
    const recordCountText = `${records.toLocaleString("en")} raw records`;
    console.log(
      ok
        ? `The rollups equal the ${recordCountText}.`
        : `${differences.length} buckets of rollups differ from the ${recordCountText}.`,
    );
  });
