import { expect, test } from "vitest";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { formatIsoTime } from "#lib/util/time.ts";
import { runLoadline } from "#test/support/process.ts";
import { createAttempt, sendRecords, setUpEmptyServer, T0 } from "#test/support/traffic.ts";

const server = setUpEmptyServer();

test("loadline verify passes, then names the minute and measure once a record or a rollup is altered", async () => {
  await sendRecords(server, [
    createAttempt(1, { input_tokens: 1_000_000 }),
    createAttempt(2, { input_tokens: 5 }),
    createAttempt(70),
  ]);
  await buildRollups(server.services.store, Infinity);
  const verify = (...options: string[]) => runLoadline(["verify", ...options], { DATABASE_URL: server.db.url });
  expect(await verify()).toMatchObject({ code: 0, stdout: "The rollups equal the 3 raw records.\n" });

  await server.db.sql`update records set max_tokens = 7, cache_read_tokens = 1 where input_tokens = 5`;
  await server.db.sql`delete from rollups where tier = 23`;
  const { code, stdout } = await verify("--json");
  expect(code).toBe(1);
  expect(JSON.parse(stdout).differences).toMatchObject([
    { tier: "base", ts: formatIsoTime(T0), measures: ["cache_read_tokens"] },
    { tier: "tenant 1440m" },
  ]);
});
