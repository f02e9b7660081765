import { z } from "zod";
import { UserError } from "#lib/util/index.ts";
import { describeConditionResult, getValuesByMetric } from "../describe.ts";
import { toMilliseconds } from "../durations.ts";
import { createRuleEvaluator } from "../evaluation/rule-evaluator.ts";
import { type AlertState, advanceAlertState, getOpenState } from "../evaluation/state-machine.ts";
import { getRuleTiming } from "../evaluation/transitions.ts";
import { durationSchema, nameSchema } from "../fields.ts";
import { type Condition, listConditions } from "../rules/conditions.ts";
import type { Rule } from "../rules/schema.ts";

export const ruleTestSchema = z.strictObject({
  name: nameSchema.optional(),
  rule: nameSchema,
  steps: z
    .array(
      z.strictObject({
        for: durationSchema,
        /** Condition values, keyed like an alert's `values`. Empty means no traffic. */
        values: z.record(z.string(), z.number("expected a number, such as 0.05 for 5%").nullable()).default({}),
        expect: z.enum(["quiet", "pending", "firing", "no_data"]).optional(),
      }),
    )
    .refine((steps) => steps.some(({ expect }) => expect), "expected a step with `expect`"),
});
export type RuleTest = z.output<typeof ruleTestSchema>;

export interface RuleTestResult {
  name: string;
  /** `null` if it passed. */
  failure: string | null;
}

function createStepEvaluator(rule: Rule, values: RuleTest["steps"][number]["values"]) {
  const conditions = listConditions(rule.when);
  const keys = Object.keys(
    getValuesByMetric(conditions.map((condition) => ({ ...condition, window: "", current: null, met: false }))),
  );
  const unknownKey = Object.keys(values).find((key) => !keys.includes(key));
  if (unknownKey)
    throw new UserError(`A test gives ${unknownKey}, but ${JSON.stringify(rule.name)} reads only ${keys.join(", ")}.`);
  const createReader = (condition: Condition) => {
    const keyedValue = values[keys[conditions.indexOf(condition)] ?? ""];
    const value = (keyedValue === undefined ? values[condition.metric] : keyedValue) ?? Number.NaN;
    return { value: () => value, isConclusive: () => true };
  };
  return createRuleEvaluator(rule, [], createReader, { hasTraffic: () => Object.keys(values).length > 0 });
}

/** Runs `steps` through the production evaluator and state machine. Returns the first mismatch, or `null`. */
function findTestFailure(rule: Rule, { steps }: RuleTest): string | null {
  let alert: AlertState | null = null;
  let now = 0;
  for (const [index, { values, expect, for: duration }] of steps.entries()) {
    const evaluator = createStepEvaluator(rule, values);
    // Values are constant within a step, so evaluating at its start and end is enough.
    for (now of [now, now + toMilliseconds(duration)]) {
      const next = advanceAlertState(alert, evaluator.evaluateGroup(0, now, alert), getRuleTiming(rule), now);
      alert = typeof next === "string" ? null : next;
    }
    const state = alert ? getOpenState(alert) : "quiet";
    if (expect && state !== expect) {
      return [
        `After step ${index + 1} it is ${state}, not ${expect}.`,
        ...evaluator.readConditions(0, now).map(describeConditionResult),
      ].join("\n");
    }
  }
  return null;
}

export const runRuleTests = (rules: Rule[], ruleTests: RuleTest[]): RuleTestResult[] =>
  ruleTests.map((ruleTest) => {
    const rule = rules.find(({ name }) => name === ruleTest.rule);
    if (!rule)
      throw new UserError(`A test names the rule ${JSON.stringify(ruleTest.rule)}, which is in none of these files.`);
    return {
      name: ruleTest.name ? `${ruleTest.rule}: ${ruleTest.name}` : ruleTest.rule,
      failure: findTestFailure(rule, ruleTest),
    };
  });
