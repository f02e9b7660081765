import { z } from "zod";
import { UserError } from "#lib/util/index.ts";
import { type Rule, ruleSchema } from "../rules/schema.ts";
import { parseYamlDocuments } from "./parse-yaml.ts";
import { type RuleTest, ruleTestSchema } from "./rule-tests.ts";

export interface RuleFile {
  rules: Rule[];
  tests: RuleTest[];
}

const fileSchema = z.strictObject(
  { rules: z.array(ruleSchema).default([]), tests: z.array(ruleTestSchema).default([]) },
  { error: ({ code }) => (code === "invalid_type" ? "expected `rules:` and a list of rules under it" : undefined) },
);

/** A document may also be a bare list of rules, or one rule. */
function selectSchema(value: unknown): z.ZodType<RuleFile> {
  if (Array.isArray(value)) return z.array(ruleSchema).transform((rules) => ({ rules, tests: [] }));
  const isRule = typeof value === "object" && value !== null && "when" in value;
  return isRule ? ruleSchema.transform((rule) => ({ rules: [rule], tests: [] })) : fileSchema;
}

const TEXT_FIELDS = new Set<unknown>(["name", "rule", "description", "filter", "channels", "inhibited_by"]);

/** Parses one YAML rule file. `name` prefixes its error messages. */
export function readRuleFile(name: string, text: string): RuleFile {
  const isTextField = (keys: unknown[]) => keys.some((key) => TEXT_FIELDS.has(key));
  const parts = parseYamlDocuments(name, text, { selectSchema, isTextField }).map(({ value }) => value);
  // An empty file is probably a failed export, and with `--prune` it would delete every rule.
  if (parts.length === 0) throw new UserError(`${name} is empty. To say that there are no rules, write: rules: []`);
  return joinRuleFiles(parts);
}

export function joinRuleFiles(files: RuleFile[]): RuleFile {
  const rules = files.flatMap((file) => file.rules);
  const names = new Set<string>();
  for (const { name } of rules) {
    if (names.has(name)) throw new UserError(`Two rules are named ${JSON.stringify(name)}.`);
    names.add(name);
  }
  return { rules, tests: files.flatMap((file) => file.tests) };
}
