import { floorTo, MINUTE } from "#lib/util/time.ts";
import { createCall, THROTTLED } from "#test/lib/alerts/fixture.ts";
import type { TestServer } from "#test/support/server.ts";

export const MARKUP_PAYLOAD = '<img src=x onerror="alert(1)"> <!channel>';
export const USERS_HURT = "Users hurt";

/** Six hours of two pools. One was throttled for a while three hours ago, and has been again for 20 minutes. */
export async function seedIncidents(server: TestServer) {
  const end = floorTo(Date.now(), MINUTE);
  const records = [];
  for (let minutesAgo = 360; minutesAgo >= 0; minutesAgo--) {
    const throttledCount = minutesAgo < 20 ? 6 : minutesAgo >= 170 && minutesAgo < 200 ? 4 : 0;
    for (let index = 0; index < 12; index++) {
      const fields = { tenant: index % 2 ? "acme" : MARKUP_PAYLOAD, final: true, latency_ms: 900, input_tokens: 500 };
      records.push(
        createCall(end - minutesAgo * MINUTE + index, { ...fields, ...(index < throttledCount && THROTTLED) }),
      );
      if (index < 5)
        records.push(
          createCall(end - minutesAgo * MINUTE + index, { ...fields, tenant: "globex", model: "gpt-4o-mini" }),
        );
    }
  }
  await server.post("/api/v1/ingest", records);
  return {
    /** Runs the evaluation cycles in which the alerts open and close, and waits for their notifications. */
    async evaluate() {
      const { alerting } = server.services;
      for (const minutesAgo of [195, 192, 186, 130, 120, 14, 11, 5])
        await alerting.evaluateRules(end - minutesAgo * MINUTE);
      await alerting.evaluateRules(Date.now());
      await alerting.deliveryWorker.waitUntilIdle();
    },
  };
}
