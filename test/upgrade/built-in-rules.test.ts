import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { restoreDatabase } from "#db/backup.ts";
import { applyMigrations } from "#db/migrate.ts";
import { BUILT_IN_RULES } from "#lib/alerts/rules/built-in.ts";
import { installBuiltInRules } from "#lib/alerts/rules/built-in-store.ts";
import { createEmptyDatabase } from "#test/support/database.ts";
import { startTestServer } from "#test/support/server.ts";

test("an upgrade replaces unedited built-in rules, keeps edits and deletions, and offers the new versions", async () => {
  const db = await createEmptyDatabase();
  await restoreDatabase(db, fileURLToPath(new URL("../fixtures/releases/0.2.0.dump", import.meta.url)));
  await db.sql`
    update alert_rules set spec = (spec::jsonb || '{"for": "9m", "channels": ["stored"]}')::json
    where name in ('Tenant hurt by throttling', 'Retry storm')`;
  await db.sql`delete from alert_rules where name = 'Queue stalled'`;
  await applyMigrations(db.sql);
  const server = await startTestServer({ db });
  onTestFinished(server.close);
  const getRules = async (): Promise<{ name: string }[]> => (await server.get("/api/v1/rules")).body.rules;
  const getRule = async (name: string) => (await getRules()).find((rule) => rule.name === name);

  const expectedNames = BUILT_IN_RULES.map(({ name }) => name).filter(
    (name) => !["Queue stalled", "Tenant hurt"].includes(name),
  );
  expect((await getRules()).map(({ name }) => name).sort()).toEqual(
    [...expectedNames, "Stored", "Tenant hurt by throttling"].sort(),
  );
  expect(JSON.stringify(await getRule("Users hurt"))).toContain("impact_rate");
  expect(await getRule("Tenant hurt by throttling")).toMatchObject({
    for: "9m",
    inhibited_by: ["Users hurt"],
    join_incidents: true,
  });

  const updates: { id: string; name: string }[] = (await server.get("/api/v1/rule-updates")).body.rule_updates;
  expect(updates.map(({ name }) => name).sort()).toEqual(["Retry storm", "Tenant hurt by throttling"]);
  for (const { id, name } of updates)
    await server.post(`/api/v1/rule-updates/${id}`, { accept: name !== "Retry storm" });
  expect(await getRule("Tenant hurt")).toMatchObject({ for: "30s", channels: ["stored"] });
  expect(await getRule("Retry storm")).toMatchObject({ for: "9m" });
  expect((await server.post(`/api/v1/rule-updates/${updates[0]?.id}`, { accept: true })).status).toBe(404);

  const rules = await getRules();
  await installBuiltInRules(db, Date.now());
  expect(await getRules()).toEqual(rules);
  expect((await server.get("/api/v1/rule-updates")).body.rule_updates).toEqual([]);
});
