import type { Labels } from "#lib/model/index.ts";
import { memoizeByKey } from "#lib/util/pure.ts";
import { getBaseModel } from "./names.ts";
import type { CountingException, CountingRules } from "./profile.ts";
import { getProviderProfile } from "./profiles/registry.ts";

export type CountingLabels = Pick<Labels, "provider" | "model"> & Partial<Pick<Labels, "account" | "service_tier">>;

/** A user's counting rules. A `null` `model` or `account` matches all, and a `null` rule keeps the provider's. */
export interface CountingOverride {
  provider: string;
  model: string | null;
  account: string | null;
  output_weight: number | null;
  free_cache_reads: boolean | null;
  reserves: CountingRules["reserves"] | null;
  settles: boolean | null;
  charges_failures: boolean | null;
}

const dependsOnLabels = ({ account, tier }: CountingException) => account !== undefined || tier !== undefined;

/** By provider and model: the rules that the model determines, and the exceptions that need other labels. */
const getProviderCounting = memoizeByKey((provider) => {
  const { counting, countingExceptions } = getProviderProfile(provider);
  return memoizeByKey((model) => {
    const matching = countingExceptions.filter((exception) => exception.model?.test(model.toLowerCase()) ?? true);
    const modelRules = matching.filter((exception) => !dependsOnLabels(exception)).map(({ rules }) => rules);
    return {
      rules: Object.assign({}, counting, ...modelRules) as CountingRules,
      exceptions: matching.filter(dependsOnLabels),
    };
  });
});

const getSpecificity = ({ account, model }: CountingOverride) => (account === null ? 0 : 2) + (model === null ? 0 : 1);

const isSameModel = (a: string, b: string | null) =>
  getBaseModel(a.toLowerCase()) === getBaseModel(b?.toLowerCase() ?? "");

export const matchesCountingOverride = (
  override: CountingOverride,
  labels: CountingLabels,
  servedModel = labels.model,
) =>
  override.provider === labels.provider &&
  (override.account === null || override.account === labels.account) &&
  (override.model === null || isSameModel(override.model, labels.model) || isSameModel(override.model, servedModel));

function applyOverrides(
  rules: CountingRules,
  labels: CountingLabels,
  model: string,
  overrides: readonly CountingOverride[],
): CountingRules {
  return overrides
    .filter((override) => matchesCountingOverride(override, labels, model))
    .sort((a, b) => getSpecificity(a) - getSpecificity(b))
    .reduce(
      (current, override) => ({
        outputWeight: override.output_weight ?? current.outputWeight,
        freeCacheReads: override.free_cache_reads ?? current.freeCacheReads,
        reserves: override.reserves ?? current.reserves,
        settles: override.settles ?? current.settles,
        chargesFailures: override.charges_failures ?? current.chargesFailures,
      }),
      rules,
    );
}

/** Returns the rules for a call with `labels`. `servedModel` is the model behind a deployment name, if it is known. */
export function getCountingRules(
  labels: CountingLabels,
  servedModel?: string,
  overrides?: readonly CountingOverride[],
): CountingRules {
  const model = servedModel ?? labels.model ?? "";
  const { rules: modelRules, exceptions } = getProviderCounting(getProviderProfile(labels.provider).id)(model);
  let rules = modelRules;
  for (const { account, tier, rules: exceptionRules } of exceptions) {
    if ((account?.test(labels.account ?? "") ?? true) && (tier === undefined || tier === labels.service_tier))
      rules = { ...rules, ...exceptionRules };
  }
  return overrides?.length ? applyOverrides(rules, labels, model, overrides) : rules;
}

export const getModelCounting = (provider: string | null, model: string | null) =>
  getCountingRules({ provider, model });

export const chargesFailures = (provider: string | null) => getProviderProfile(provider).counting.chargesFailures;
