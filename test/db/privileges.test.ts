import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { createEmptyDatabase, querySql } from "#test/support/database.ts";
import { runLoadline } from "#test/support/process.ts";

test.each(["public", "own"])(
  "an unprivileged role is told what to grant, and then works in its %s schema",
  async (schema) => {
    const [db, maintenanceDb] = [await createEmptyDatabase(), await createEmptyDatabase()];
    const [role, password] = [`loadline_${randomBytes(4).toString("hex")}`, randomBytes(12).toString("hex")];
    await querySql(db.url, `create role ${role} login password '${password}'`);
    onTestFinished(async () => {
      await db.close();
      await querySql(maintenanceDb.url, `drop role ${role}`);
      await maintenanceDb.close();
    });
    if (schema === "own") await querySql(db.url, `create schema ${role}; grant usage on schema ${role} to ${role}`);
    const env = { DATABASE_URL: Object.assign(new URL(db.url), { username: role, password }).href };

    const { code, stderr } = await runLoadline(["serve"], env);
    expect([code, stderr]).toEqual([
      1,
      expect.stringContaining(`CREATE ON SCHEMA ${schema === "own" ? role : "public"} TO ${role};`),
    ]);
    expect(stderr).not.toMatch(/^\s+at /m);
    await querySql(db.url, stderr.match(/GRANT .*;/g)!.join(""));
    const record = JSON.stringify({ ts: Date.now(), provider: "openai", model: "gpt-4o", status: 200 });
    expect(await runLoadline(["import", "-"], env, record)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("1 accepted"),
    });
  },
);
