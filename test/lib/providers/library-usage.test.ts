import { calcPrice, extractUsage, type UsageExtractor, waitForUpdate } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { parseProviderUrl } from "#lib/providers/hosts.ts";
import { calculateCost } from "#lib/providers/pricing/cost.ts";
import { readUsage, readUsageDetails } from "#lib/providers/usage/read.ts";

// These tests fail when an upgrade of the library adds a usage field or a provider that Loadline does not read.
const providers = (await waitForUpdate()) ?? [];

/** Counts that are consistent with each other, by the library's unit name. The first match applies. */
const COUNTS: [RegExp, number][] = [
  [/^input_tokens$/, 100_000],
  [/^output_tokens$/, 20_000],
  [/^cache_(read|write)_tokens$/, 9000],
  [/^cache_write_/, 4500],
  [/^cache_|_tool_/, 300],
  [/_tokens$/, 2000],
  [/./, 7],
];

/** Builds a usage object that has every field of `extractor`. */
function buildUsage({ mappings }: UsageExtractor) {
  const usage = {};
  for (const { path, dest } of mappings) {
    const steps = [path].flat();
    let parent: any = usage;
    for (const [index, step] of steps.slice(0, -1).entries()) {
      if (typeof step === "string") parent = parent[step] ??= typeof steps[index + 1] === "string" ? {} : [];
      else {
        const value = Object.values(step.match)[0];
        parent =
          parent.find((entry) => entry[step.field] === value) ?? parent[parent.push({ [step.field]: value }) - 1];
      }
    }
    // A field that adds to several units is a part of the others, so it takes the smallest count.
    const field = steps.at(-1) as string;
    parent[field] = Math.min(parent[field] ?? Infinity, COUNTS.find(([unit]) => unit.test(dest))[1]);
  }
  return usage;
}

const extractors = providers.flatMap((provider) =>
  (provider.extractors ?? []).map((extractor) => ({
    provider,
    extractor,
    name: `${provider.id} ${extractor.api_flavor}`,
  })),
);

test.each(extractors)("reads and prices the usage of $name as the library does", ({ provider, extractor }) => {
  const usage = buildUsage(extractor);
  // xAI excludes reasoning from the completion, which only its total shows.
  if (provider.id === "x-ai" && "completion_tokens" in usage) Object.assign(usage, { total_tokens: 122_000 });
  const body = [extractor.root].flat().reduceRight((inner, key) => ({ [key as string]: inner }), usage);
  const expected = extractUsage(provider, body, extractor.api_flavor).usage;
  const counts = readUsage(provider.id, usage);
  const { pricing } = readUsageDetails(provider.id, usage);
  for (const field of Object.keys(counts)) expect(counts[field] ?? 0, field).toBe(expected[field] ?? 0);

  const ts = Date.UTC(2027, 0, 2);
  const pricedModels = provider.models.slice(0, 120).flatMap(({ id }) => {
    try {
      const price = calcPrice(expected, id, { providerId: provider.id, timestamp: new Date(ts) })?.total_price;
      return price ? [{ id, price }] : [];
    } catch {
      return [];
    }
  });
  // Annotated pages and OpenRouter's reasoning price depend on more than the usage. OpenRouter reports its cost.
  if (extractor.api_flavor === "ocr_annotated" || provider.id === "openrouter") return;
  for (const { id, price } of pricedModels) {
    const labels = { provider: provider.id, model: id, service_tier: null };
    expect(calculateCost({ ...counts, pricing, ts, labels }, []), id).toBeCloseTo(price, 9);
  }
});

test("recognises the host of each provider that the library names by a literal URL", () => {
  const hosts = providers.flatMap(
    ({ api_pattern }) => /^https:\/\/((?:[\w-]+\\\.)+[a-z]+)(?:$|\/|\(\?:\/)/.exec(api_pattern)?.[1] ?? [],
  );
  const unknown = hosts
    .map((host) => host.replaceAll("\\", ""))
    .filter((hostname) => parseProviderUrl({ hostname, pathname: "/" }).provider === undefined);
  expect(hosts.length).toBeGreaterThan(20);
  // Neither serves a model API that the client records.
  expect(unknown).toEqual(["api.cursor.com", "api.typesafe.ai"]);
});
