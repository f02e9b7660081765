import { expect, test, vi } from "vitest";
import { MINUTE, SECOND } from "#lib/util/time.ts";
import { simulateCallers } from "./callers/model.ts";
import { createTotalOutages } from "./callers/outages.ts";
import { createRuns, playLive, type RunSpec, scoreRuns } from "./callers/play.ts";
import { createAlertFixture, T0 } from "./fixture.ts";

const INTERVAL_MS = 5 * SECOND;

test("a total outage at 3 requests a second pages within 45 s, whatever its cause and sender", async () => {
  const fixture = await createAlertFixture();
  // Late in a minute, where the healthy traffic in the shortest window dilutes the outage most.
  const onset = T0 + MINUTE + 35 * SECOND;
  const runs = createTotalOutages(["client_without_final", "kong", "spans"], 5, () => ({
    range: { from: T0, to: onset + MINUTE },
    incident: { from: onset, to: onset + MINUTE },
  }));
  const playback = { from: onset, to: onset + 45 * SECOND, intervalMs: INTERVAL_MS, setClock: vi.setSystemTime };
  const pages = await playLive(fixture, runs, playback);
  expect(runs.filter(({ model }) => !pages.has(model)).map(({ cause, reporter }) => `${cause} ${reporter}`)).toEqual(
    [],
  );
});

test("a gateway's 429s do not page while their retries are due, even from callers that back off slowly", async () => {
  const fixture = await createAlertFixture();
  const specs = (["two_quick_retries", "four_quick_retries", "slow_backoff", "short_bursts"] as const).map(
    (scenario): RunSpec => ({ scenario, reporters: ["kong"], perMinute: 300, seed: 5 }),
  );
  const runs = createRuns([...specs, { ...specs[3]!, reporters: ["kong_without_count"] }], T0);
  const onset = runs[0]!.incident.from;
  const playback = { from: onset, to: onset + 100 * SECOND, intervalMs: 2 * INTERVAL_MS, setClock: vi.setSystemTime };
  expect(scoreRuns(runs, await playLive(fixture, runs, playback))).toMatchObject({
    harmless: runs.length,
    falsePages: [],
  });
});

test("retried 429s do not page while their sender pauses", async () => {
  const fixture = await createAlertFixture();
  const incident = { from: T0, to: T0 + 5 * MINUTE };
  const throttling = { status: 429, retryAfterMs: 18 * SECOND };
  const traffic = { perMinute: 200, seed: 5 };
  const requests = simulateCallers(
    { respond: ({ attemptIndex }) => (attemptIndex === 0 ? throttling : null) },
    { range: incident, incident },
    traffic,
  );
  const run = {
    ...traffic,
    model: "run-0",
    reporter: "client",
    requests,
    incident,
    shipping: { pauseMs: 80 * SECOND },
  } as const;
  const playback = { from: T0, to: T0 + 150 * SECOND, intervalMs: 2 * INTERVAL_MS, setClock: vi.setSystemTime };
  expect(await playLive(fixture, [run], playback)).toEqual(new Map());
});
