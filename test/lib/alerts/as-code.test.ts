import { expect, test } from "vitest";
import { ADMIN_KEY } from "#test/support/api.ts";
import { runLoadline } from "#test/support/process.ts";
import { setUpEmptyServer } from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const runRulesCommand = (args: string[], stdin = "") =>
  runLoadline(["rules", ...args, "--url", server.url], { LOADLINE_KEY: ADMIN_KEY }, stdin);

const RULE = `rules:
  - name: Throttled
    window: 5m
    for: 2m
    filter: {tenant: [007]}
    when: {metric: throttle_rate, op: ">", value: 0.05}
`;

test("applying the exported rules changes nothing", async () => {
  const { stdout } = await runRulesCommand(["export"]);
  expect(stdout).toContain("name: Users hurt");
  expect(JSON.parse((await runRulesCommand(["apply", "-", "--prune", "--json"], stdout)).stdout)).toEqual({
    changes: [],
  });
});

test("apply prints a diff, and a dry run changes nothing", async () => {
  await runRulesCommand(["apply", "-"], `\uFEFF${RULE.replaceAll("\n", "\r\n")}`);
  const { stdout } = await runRulesCommand(["apply", "-", "--dry-run"], RULE.replace("0.05", "0.1"));
  expect(stdout).toMatch(/change Throttled.*^-when.*0\.05.*^\+when.*0\.1.*1 to change/ms);
  const { body } = await server.get("/api/v1/rules/Throttled");
  expect(body).toMatchObject({ when: { value: 0.05 }, filter: { tenant: ["007"] } });
});

test.each([
  [RULE.replace("throttle_rate", "throttel_rate"), /-:6: .*unknown metric "throttel_rate"/],
  [RULE.replace("0.05", "5"), /write 0.05 for 5%/],
  [RULE.replace('">"', ">"), /YAML needs quotes|expected/],
  ["", /is empty/],
])("rejects an invalid file with its line and cause", async (text, cause) => {
  expect(await runRulesCommand(["apply", "-", "--prune"], text)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(cause),
  });
});

test("a file's tests run through the real state machine", async () => {
  const buildRuleFile = (finalState: string) => `${RULE}tests:
  - rule: Throttled
    steps:
      - {for: 1m, values: {throttle_rate: 0.2}, expect: pending}
      - {for: 1m, values: {throttle_rate: 0.2}, expect: firing}
      - {for: 5m, expect: no_data}
      - {for: 1m, values: {throttle_rate: 0}, expect: ${finalState}}`;
  expect(await runRulesCommand(["test", "-", "--backtest", "1d"], buildRuleFile("quiet"))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("would have fired 0 times"),
  });
  expect(await runRulesCommand(["test", "-"], buildRuleFile("firing"))).toMatchObject({
    code: 2,
    stdout: expect.stringContaining("After step 4 it is quiet, not firing."),
  });
});
