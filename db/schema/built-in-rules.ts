import { pgTable, text, uuid } from "drizzle-orm/pg-core";

/** Each built-in rule that was ever installed. A row outlives its rule, so that a deleted rule is not reinstalled. */
export const builtInRules = pgTable("built_in_rules", {
  /** Its name in the current release. */
  name: text().primaryKey(),
  ruleId: uuid("rule_id"),
  /** The hash of the version that was last installed, or offered and declined. */
  version: text().notNull(),
});
