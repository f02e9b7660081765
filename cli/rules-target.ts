import type { z } from "zod";
import {
  applyRules,
  type applyRulesSchema,
  type BacktestResponse,
  type ListedRule,
  listRules,
  type Rule,
  type RuleChange,
  runBacktest,
  toAuditedRuleChange,
} from "#lib/alerts/index.ts";
import { COMMAND_LINE_ACTOR, recordAudit } from "#lib/auth/index.ts";
import { formatIsoTime } from "#lib/util/index.ts";
import type { Services } from "#server/services.ts";
import { runSerializedEdit } from "#server/versions.ts";
import type { ApiClient } from "./api-client.ts";
import { createTargetRunner } from "./target.ts";

/** A Loadline whose rules are read and changed. */
export interface RulesTarget {
  list(): Promise<ListedRule[]>;
  apply(request: z.output<typeof applyRulesSchema>): Promise<RuleChange[]>;
  backtest(rule: Rule, range: { from: number; to: number }): Promise<BacktestResponse>;
}

function createHttpTarget({ sendRequest }: ApiClient): RulesTarget {
  return {
    list: async () => (await sendRequest<{ rules: ListedRule[] }>("/rules")).rules,
    apply: async (request) => (await sendRequest<{ changes: RuleChange[] }>("/rules/apply", request)).changes,
    backtest: (rule, { from, to }) =>
      sendRequest("/rules/backtest", { rule, from: formatIsoTime(from), to: formatIsoTime(to) }),
  };
}

function createDatabaseTarget(services: Services): RulesTarget {
  const { db, store } = services;
  return {
    list: () => listRules(db),
    async apply(request) {
      const changes = await runSerializedEdit(services, () => applyRules(db, request, Date.now()));
      const entries = changes.map((change) => ({
        actor: COMMAND_LINE_ACTOR,
        action: "Apply alert rules",
        ...toAuditedRuleChange(change),
      }));
      if (!request.dry_run) await recordAudit(services, entries, Date.now());
      return changes;
    },
    backtest: (rule, range) => runBacktest(store, rule, range, Date.now()),
  };
}

export const withRulesTarget = createTargetRunner(createHttpTarget, createDatabaseTarget);
