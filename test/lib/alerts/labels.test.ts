import { expect, test } from "vitest";
import { NEW_PER_DAY } from "#ingest/writer/label-budget.ts";
import { DAY, MINUTE } from "#lib/util/time.ts";
import { createAlertFixture, createCalls, T0 } from "./fixture.ts";

const RULE = { severity: "page", window: "5m", when: { metric: "throttled", op: ">", value: 5 } };

test("a rule groups by a label and filters by an attribute, and a silence matches the label", async () => {
  const { requestOrThrow, runCycle, getAlerts, hook } = await createAlertFixture();
  await requestOrThrow("POST", "/tenants", { tenant: "acme", attributes: { tier: "gold" } });
  await requestOrThrow("POST", "/rules", {
    ...RULE,
    name: "Gold",
    group_by: ["labels.environment"],
    filter: { "tenant.tier": ["gold"] },
  });
  await requestOrThrow("POST", "/silences", { labels: { "labels.environment": "staging" }, for: "1h" });

  const traffic = [
    ["acme", "prod"],
    ["acme", "staging"],
    ["globex", "dev"],
  ];
  await runCycle(
    T0 + 2 * MINUTE,
    traffic.flatMap(([tenant, environment]) => createCalls(T0, 30, 30, { tenant, labels: { environment } })),
  );

  const environments = (await getAlerts()).map(
    ({ labels }: { labels: Record<string, string> }) => labels["labels.environment"],
  );
  expect(environments.sort()).toEqual(["prod", "staging"]);
  expect(hook.received).toHaveLength(1);
  expect(hook.received[0]?.body.alerts[0].generatorURL).toContain("labels.environment=prod");
});

test("a rule for one tenant fires although that tenant is past the cardinality limit", async () => {
  const { requestOrThrow, runCycle, getAlerts, db } = await createAlertFixture();
  await db.sql`insert into label_budgets values (${Math.floor(T0 / DAY)}, 0, 'tenant', ${NEW_PER_DAY.tenant})`;
  for (const tenant of ["newcomer", "idle"])
    await requestOrThrow("POST", "/rules", {
      ...RULE,
      name: tenant,
      group_by: ["tenant"],
      filter: { tenant: [tenant] },
    });

  await runCycle(T0 + 2 * MINUTE, createCalls(T0, 50, 50, { tenant: "newcomer" }));

  expect(await getAlerts()).toMatchObject([{ rule: "newcomer", labels: { tenant: "newcomer" } }]);
});
