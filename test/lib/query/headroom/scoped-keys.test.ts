import { expect, test } from "vitest";
import { MINUTE, SECOND } from "#lib/util/time.ts";
import { createAlertFixture, createCall, T0 } from "#test/lib/alerts/fixture.ts";
import { expectVerified } from "#test/support/traffic.ts";

const NOW = T0 + 5 * MINUTE;
const createHeaders = (remaining: number) => ({
  "x-ratelimit-limit-requests": "100",
  "x-ratelimit-remaining-requests": String(remaining),
});

test("a tenant-scoped key sets a pool's state only where no unscoped sender and no configured limit covers it", async () => {
  const fixture = await createAlertFixture({ builtInRules: true });
  const key = await fixture.createKey(["ingest"], ["acme"]);
  await fixture.requestOrThrow("POST", "/limits", { pool: "openai/limited/gpt-4o", rpm: 100 });
  const sharedCall = { tenant: "acme", provider_request_id: "req_1" };
  await fixture.runCycle(NOW, [
    createCall(NOW - 30 * SECOND, { account: "shared", headers: createHeaders(90) }),
    createCall(NOW - 19 * SECOND, { account: "merged", headers: createHeaders(90), ...sharedCall }),
  ]);
  const blocked = { status: 429, throttle_class: "billing", headers: createHeaders(0) };
  const records = [
    { account: "shared" },
    { account: "limited" },
    { account: "own" },
    { account: "merged", ...sharedCall },
  ];
  await fixture.post(
    "/api/v1/ingest",
    records.map((fields) => createCall(NOW - 20 * SECOND, { ...blocked, ...fields })),
    { key },
  );
  await fixture.runCycle(NOW + SECOND);

  const { pools } = await fixture.requestOrThrow("GET", "/pools");
  expect(
    Object.fromEntries(
      pools.map(({ pool, blocked, rpm_headroom }: any) => [pool.split("/")[1], [blocked, rpm_headroom]]),
    ),
  ).toEqual({
    own: ["billing", 0],
    shared: [null, 0.9],
    merged: [null, 0.9],
    limited: [null, 0.99],
  });
  const billingAlerts = (await fixture.getAlerts()).filter(({ rule }: any) => rule.startsWith("Billing"));
  expect(billingAlerts.map(({ labels }: any) => labels.account)).toEqual(["own"]);
  await expectVerified(fixture);
});
