import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { type AlertState, advanceAlertState, getOpenState } from "#lib/alerts/evaluation/state-machine.ts";
import type { BacktestEpisode } from "#lib/alerts/types.ts";
import { SeededRandom } from "#lib/simulator/index.ts";
import { DAY, formatIsoTime, MINUTE, SECOND } from "#lib/util/time.ts";
import { createAlertFixture, createCalls, T0 } from "./fixture.ts";

/** Runs of true and false, a few steps long. */
function generateBooleanRuns(random: SeededRandom, length: number): boolean[] {
  let value = random.nextBoolean(0.5);
  return Array.from({ length }, () => {
    if (random.nextBoolean(0.3)) value = !value;
    return value;
  });
}

test("for and keep_firing_for agree with promtool at every step of random series", async () => {
  const random = new SeededRandom(5);
  const STEP = 30 * SECOND;
  const pickDuration = () => random.pickElement([0, 20, 30, 45, 60, 90, 150]);
  const cases = Array.from({ length: 40 }, (_, index) => {
    const timing = { for: pickDuration() * SECOND, keepFiringFor: pickDuration() * SECOND };
    const met = generateBooleanRuns(random, 40);
    let alert: AlertState | null = null;
    const states = met.map((isMet, index) => {
      const next = advanceAlertState(alert, isMet ? "met" : "clear", timing, index * STEP);
      alert = typeof next === "string" ? null : next;
      return alert && getOpenState(alert);
    });
    return { name: `case${index}`, timing, met, states };
  });
  expect(new Set(cases.flatMap(({ states }) => states))).toEqual(new Set([null, "pending", "firing"]));

  const rules = cases.map(({ name, timing }) => ({
    alert: name,
    expr: `${name} > 0`,
    for: `${timing.for}ms`,
    keep_firing_for: `${timing.keepFiringFor}ms`,
  }));
  const buildExpectation = (index: number) => ({
    expr: "ALERTS",
    eval_time: `${index * STEP}ms`,
    exp_samples: cases.flatMap(({ name, states }) =>
      states[index] ? { labels: `ALERTS{alertname="${name}", alertstate="${states[index]}"}`, value: 1 } : [],
    ),
  });
  const unit = {
    interval: `${STEP}ms`,
    input_series: cases.map(({ name, met }) => ({ series: name, values: met.map(Number).join(" ") })),
    promql_expr_test: Array.from({ length: 40 }, (_, index) => buildExpectation(index)),
  };
  const directory = mkdtempSync(join(tmpdir(), "loadline-promtool-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, "rules.yml"), JSON.stringify({ groups: [{ name: "all", rules }] }));
  const suite = { rule_files: ["rules.yml"], evaluation_interval: `${STEP}ms`, tests: [unit] };
  writeFileSync(join(directory, "test.yml"), JSON.stringify(suite));
  const { stdout } = await promisify(execFile)("promtool", ["test", "rules", "test.yml"], { cwd: directory });
  expect(stdout).toContain("SUCCESS");
});

const buildAboveCondition = (metric: string, value: number, overrides = {}) => ({
  metric,
  op: ">",
  value,
  ...overrides,
});

const RULES = [
  { window: "2m", when: buildAboveCondition("throttle_rate", 0.3), min_attempts: 8, for: "1m", keep_firing_for: "2m" },
  { window: "1m", when: buildAboveCondition("throttled", 3), group_by: ["pool", "tenant"] },
  { window: "1m", when: { metric: "attempts", op: "<", value: 3 }, for: "1m" },
  { window: "4m", when: buildAboveCondition("throttle_rate", 0.4, { minutes: 2 }), every: "2m" },
  { window: "3m", when: buildAboveCondition("throttle_rate", 0.2, { minutes: 2 }), for: "3m" },
  { window: "1m", when: buildAboveCondition("throttled", 0), for: "2m", every: "90s" },
  { window: "1m", when: buildAboveCondition("attempts", 1.5, { compare_to: "3m" }), group_by: [] },
  { window: "4m", when: buildAboveCondition("rpm", 30, { forecast: "3m" }), group_by: [] },
  { window: "2m", when: { metric: "rpm_headroom", op: "<", value: 0.3 }, group_by: ["pool"] },
  {
    window: "2m",
    when: {
      at_least: 2,
      of: [
        buildAboveCondition("final_failure_rate", 0.3, { window: "5m" }),
        buildAboveCondition("latency_p95_ms", 900),
        {
          any: [
            buildAboveCondition("oldest_queue_age_ms", 9500),
            buildAboveCondition("throttled", 5, { filter: { tenant: ["b"] } }),
          ],
        },
      ],
    },
  },
].map((rule, index) => ({ name: `Rule ${index}`, group_by: ["tenant"], ...rule }));

test("a backtest gives the live evaluator's episodes at minute boundaries", async () => {
  const MINUTES = 40;
  const random = new SeededRandom(11);
  const fixture = await createAlertFixture();
  await fixture.requestOrThrow("DELETE", "/channels/hook");
  await fixture.requestOrThrow("POST", "/limits", { pool: "openai/default/gpt-4o", rpm: 35 });
  await fixture.requestOrThrow("POST", "/rules/apply", { rules: RULES });
  const tenants = ["a", "b", "c", "d"].map((tenant) => ({
    tenant,
    active: generateBooleanRuns(random, MINUTES),
    hurt: generateBooleanRuns(random, MINUTES),
  }));
  for (let minute = 0; minute < MINUTES; minute++) {
    const now = T0 + (minute + 1) * MINUTE;
    const records = tenants.flatMap(({ tenant, active, hurt }) => {
      const count = active[minute] ? random.nextInteger(1, 16) : 0;
      const timings = { latency_ms: random.nextInteger(100, 1200), queue_delay_ms: random.nextInteger(0, 10_000) };
      return createCalls(now - random.nextInteger(1, 5000), count, hurt[minute] ? random.nextInteger(0, count) : 0, {
        tenant,
        ...timings,
      });
    });
    await fixture.runCycle(now, records);
  }

  const formatEpisodes = (episodes: BacktestEpisode[]) =>
    episodes.map(({ labels, fired_at, resolved_at }) => `${Object.values(labels)} ${fired_at} ${resolved_at}`).sort();
  for (const { name } of RULES) {
    const range = { from: formatIsoTime(T0 + MINUTE), to: formatIsoTime(T0 + MINUTES * MINUTE) };
    const live = formatEpisodes((await fixture.requestOrThrow("GET", `/alerts/history?rule=${name}`)).alerts);
    const replayFrom = async (from: string) =>
      formatEpisodes(
        (await fixture.requestOrThrow("POST", "/rules/backtest", { rule: name, ...range, from })).episodes,
      );
    expect(live.length, name).toBeGreaterThan(0);
    expect(await replayFrom(range.from), name).toEqual(live);
    // A backtest reads one-day chunks; this range puts a chunk boundary inside the traffic.
    expect(await replayFrom(formatIsoTime(T0 - DAY + 20 * MINUTE)), name).toEqual(live);
  }
});
