import { isDeepStrictEqual } from "node:util";
import type { Rule } from "./schema.ts";

/** A new rule has no `before`, and a deleted one no `after`. */
export interface RuleChange {
  name: string;
  before: Rule | null;
  after: Rule | null;
}

export function diffRules(saved: Rule[], requested: Rule[], prune: boolean): RuleChange[] {
  const unmatched = new Map(saved.map((rule) => [rule.name, rule]));
  const changes = requested.flatMap((after): RuleChange[] => {
    const before = unmatched.get(after.name) ?? null;
    unmatched.delete(after.name);
    return isDeepStrictEqual(before, after) ? [] : [{ name: after.name, before, after }];
  });
  // An SLO's rules are deleted with the SLO.
  if (prune) for (const [name, before] of unmatched) if (!before.slo) changes.push({ name, before, after: null });
  return changes;
}
