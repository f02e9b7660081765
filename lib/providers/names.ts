import type { Labels } from "#lib/model/index.ts";
import { memoizeByKey } from "#lib/util/pure.ts";
import { getProviderProfile, PROVIDER_PROFILES } from "./profiles/registry.ts";

const stripPunctuation = (name: string) => name.replace(/[\s._-]/g, "");

const BUILT_IN_ALIASES = new Map(
  PROVIDER_PROFILES.flatMap(({ id, aliases }) => [id, ...aliases].map((name) => [stripPunctuation(name), id])),
);

/** The AI SDK names the API as well as the provider: `openai.chat`, `googleVertex.anthropic.messages`. */
const API_SUFFIX =
  /(?:\.(?:anthropic|maas|mantle|xai|chat|responses|messages|interactions|completions?|embeddings?|image|speech|transcription|reranking))+$/;

const resolveBuiltInAlias = memoizeByKey((input) => {
  const lower = input.trim().toLowerCase();
  return { lower, canonical: BUILT_IN_ALIASES.get(stripPunctuation(lower.replace(API_SUFFIX, ""))) ?? lower };
});

/** Lower-cases `name` and resolves it through the user's `aliases` first, then the built-in ones. */
export function normalizeProvider(name: string, aliases?: ReadonlyMap<string, string>): string {
  const { lower, canonical } = resolveBuiltInAlias(name);
  return aliases?.get(lower) ?? canonical;
}

const FULL_DATE = /(?<=.)[-@]20\d\d(-?)(?:0[1-9]|1[0-2])\1(?:0[1-9]|[12]\d|3[01])$/;
/** Only OpenAI's four digits are snapshots of one model; elsewhere they name models with quotas of their own. */
const MONTH_AND_DAY = /^(gpt-.+)-(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])$/;

/** Resource paths and gateway routes before a model's id. An application inference profile's ARN names no model. */
const RESOURCE_PREFIX =
  /^(?:converse\/|invoke\/)?(?:arn:aws[\w-]*:bedrock:[^:]*:[^:]*:(?:inference-profile|foundation-model)\/|(?:(?:projects\/[^/]+\/locations\/[^/]+\/)?publishers\/[^/]+\/)?models\/)?(?=.)/;
/** Suffixes under which Anthropic and Google serve the same model. */
const ALIAS_SUFFIX = /(?<=^claude-.+)(?:-latest|@default|@latest|(?<=-4)-0)$|(?<=^gemini-.+-(?:flash|pro|lite))-00\d$/;

/** A model's name without its resource path and its date or alias suffix. */
export const getBaseModel = memoizeByKey((model) =>
  model
    .replace(RESOURCE_PREFIX, "")
    .replace(/(?<=.)\[1m\]$/, "")
    .replace(FULL_DATE, "")
    .replace(MONTH_AND_DAY, "$1")
    .replace(ALIAS_SUFFIX, ""),
);

/** Providers whose model ids never begin with the provider's own name, which gateways prepend. */
const UNPREFIXED_PROVIDERS = new Set(["openai", "azure", "anthropic", "gemini", "vertex", "bedrock"]);

function getPoolModel(provider: string | null, model: string): string {
  const slashIndex = model.indexOf("/");
  const hasPrefix =
    slashIndex > 0 &&
    slashIndex < model.length - 1 &&
    UNPREFIXED_PROVIDERS.has(provider ?? "") &&
    normalizeProvider(model.slice(0, slashIndex)) === provider;
  return getBaseModel(hasPrefix ? model.slice(slashIndex + 1) : model);
}

export type PoolLabels = Pick<Labels, "provider" | "model"> &
  Partial<Pick<Labels, "account" | "region" | "service_tier">>;

export const isBatch = (serviceTier: string | null | undefined) => serviceTier?.toLowerCase() === "batch";

/** The name of the quota that traffic with these labels draws on, before any merge. */
export function getPoolName({ provider, account, model, region, service_tier }: PoolLabels): string {
  const regionSuffix = region ? `@${region}` : "";
  const isFast = service_tier === "fast" && getProviderProfile(provider).hasFastQuota;
  const tierSuffix = isBatch(service_tier) ? ":batch" : isFast ? ":fast" : "";
  return `${provider}/${account ?? "default"}/${getPoolModel(provider, model ?? "")}${regionSuffix}${tierSuffix}`;
}

const POOL_NAME = /^([^/]+)\/([^/]+)\/(.+?)(@(?!\d)[^@/]+?)?(:batch|:fast)?$/;

/** Normalizes a pool name from user input: resolves the provider alias and reduces the model to its base name. */
export function normalizePoolName(pool: string): string {
  const [, name, account, model, region = "", tier = ""] = POOL_NAME.exec(pool) ?? [];
  if (!name || !model) return pool;
  const provider = normalizeProvider(name);
  return `${provider}/${account}/${getPoolModel(provider, model)}${region}${tier}`;
}

export const isBatchPool = (pool: string) => pool.endsWith(":batch");

export const getPoolProvider = (pool: string) => pool.split("/", 1)[0] ?? pool;

/** The name of the family of models with which the provider says `model` shares a quota in `region`. */
function getQuotaFamily(provider: string, model: string, region: string): string | null {
  const { families } = getProviderProfile(provider);
  return families.find((family) => family.model.test(model) && (family.region?.test(region) ?? true))?.name ?? null;
}

/** `deployment/model`: what follows the resource in the name of a pool whose account came from an Azure URL. */
const FOUNDRY_CLAUDE_MODEL = /^[^/]+\/(claude-[^/]+)$/i;

/**
 * Returns a key that is equal for the pools that draw on one quota according to their provider, or `null` if `pool`
 * has a quota of its own.
 */
export const getSharedQuotaKey = memoizeByKey((pool) => {
  const [, provider = "", account, model = "", region = "", tier] = POOL_NAME.exec(pool) ?? [];
  // Claude on Foundry has one quota for a subscription, which no URL names, so all resources are assumed to be in one.
  const foundryModel = provider === "azure" ? FOUNDRY_CLAUDE_MODEL.exec(model)?.[1] : undefined;
  if (foundryModel !== undefined) return JSON.stringify([provider, foundryModel, tier]);
  const family = getQuotaFamily(provider, model, region.slice(1));
  return family && JSON.stringify([provider, account, family, region.replace("@global", ""), tier]);
});

/** Returns a key that is equal for the pools that draw on one quota. A pool in `splits` has a quota of its own. */
export const resolveQuotaKey = (pool: string, splits: ReadonlySet<string>) =>
  (splits.has(pool) ? null : getSharedQuotaKey(pool)) ?? pool;

/**
 * Returns the model that a response names if it can change the call's price or counting: when `requestedModel` is an
 * alias or an Azure deployment. A snapshot of the requested model is not worth storing with every record.
 */
export function getServedModel(provider: string, requestedModel: string, responseModel: unknown): string | undefined {
  if (typeof responseModel !== "string" || responseModel === "" || responseModel === requestedModel) return undefined;
  const isSnapshot = getPoolModel(provider, responseModel) === getPoolModel(provider, requestedModel);
  return isSnapshot && provider !== "azure" ? undefined : responseModel;
}
