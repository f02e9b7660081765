import { isDeepStrictEqual } from "node:util";
import { structuredPatch } from "diff";
import { Document, isMap, isScalar, visit } from "yaml";
import type { RuleChange } from "../rules/diff.ts";
import { type Rule, ruleSchema } from "../rules/schema.ts";

const { name, window, when, ...DEFAULTS } = ruleSchema.parse({
  name: "Defaults",
  window: "1m",
  when: { metric: "attempts", op: ">", value: 0 },
});

/** Omits stored fields and fields at their default. `severity` is always written, because it controls paging. */
export const omitRuleDefaults = (rule: Rule) =>
  Object.fromEntries(
    Object.entries(ruleSchema.parse(rule)).filter(
      ([field, value]) =>
        field === "severity" || !isDeepStrictEqual(value, (DEFAULTS as Record<string, unknown>)[field]),
    ),
  );

/** Writes conditions and scalar lists in flow style, which keeps diffs short. */
export function formatYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Map(_, node) {
      node.flow = node.has("metric") || node.has("not") || node.has("w");
    },
    Seq(_, node) {
      node.flow = node.items.every(isScalar);
      node.items.forEach((item, index) => {
        if (index > 0 && isMap(item) && item.has("when")) item.spaceBefore = true;
      });
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

export const writeRuleFile = (rules: Rule[]) => formatYaml({ rules: rules.map(omitRuleDefaults) });

interface Change {
  before: object | null;
  after: object | null;
}

export const getChangeAction = ({ before, after }: Change) => (before ? (after ? "change" : "delete") : "create");

/** The lines of a unified diff of two values as YAML. */
export function formatYamlDiff({ before, after }: Change): string[] {
  const [oldYaml = "", newYaml = ""] = [before, after].map((value) => (value ? formatYaml(value) : ""));
  const { hunks } = structuredPatch("", "", oldYaml, newYaml, undefined, undefined, { context: 2 });
  return hunks.flatMap(({ lines }, index) => (index > 0 ? [" ...", ...lines] : lines));
}

export const formatRuleDiff = ({ before, after }: RuleChange) =>
  formatYamlDiff({ before: before && omitRuleDefaults(before), after: after && omitRuleDefaults(after) });
