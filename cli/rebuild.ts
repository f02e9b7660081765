import { Command } from "commander";
import { rebuildRollups } from "#lib/storage/index.ts";
import { formatCount, formatIsoTime, MINUTE } from "#lib/util/index.ts";
import { readConfig } from "#server/config.ts";
import { openServices } from "#server/open-services.ts";

export const rebuildCommand = new Command("rebuild")
  .description("recompute the rollups from the raw records; the server may keep running")
  .action(async () => {
    await using services = await openServices(readConfig(process.env));
    const recordCount = await rebuildRollups(services.store);
    console.log(`Rebuilt the rollups from ${formatCount(recordCount, "raw record")}.`);
    const { retentionCutoff } = services.store.cutoffs;
    if (retentionCutoff > 0) {
      console.log(
        `Rollups before ${formatIsoTime(retentionCutoff * MINUTE)} are unchanged: their raw records have expired.`,
      );
    }
  });
