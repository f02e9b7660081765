import { type AuditedChange, formatObjectName } from "#lib/auth/index.ts";
import type { RuleChange } from "./diff.ts";

export const toAuditedRuleChange = ({ name, before, after }: RuleChange): AuditedChange => ({
  object: formatObjectName("rule", name),
  before,
  after,
});
