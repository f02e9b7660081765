import { defineProfile } from "../profile.ts";

/** Providers that differ from the default profile only in name. Where genai-prices lists one, `id` is its id there. */
const PROVIDERS: readonly [id: string, name: string, host: RegExp, aliases?: string[]][] = [
  ["arcee", "Arcee", /^api\.arcee\.ai$/],
  ["avian", "Avian", /^api\.avian\.io$/],
  ["baseten", "Baseten", /^inference\.baseten\.co$/],
  ["cloudflare", "Cloudflare Workers AI", /^api\.cloudflare\.com$/],
  ["databricks", "Databricks", /\.((cloud|gcp)\.databricks\.com|azuredatabricks\.net)$/],
  ["deepinfra", "DeepInfra", /^api\.deepinfra\.com$/],
  ["doubleword", "Doubleword", /^api\.doubleword\.ai$/],
  ["fireworks", "Fireworks AI", /^api\.fireworks\.ai$/, ["fireworks_ai"]],
  ["github-copilot", "GitHub Copilot", /(^|\.)githubcopilot\.com$/],
  ["huggingface", "Hugging Face", /^router\.huggingface\.co$/],
  ["meta", "Meta", /^api\.meta\.ai$/],
  ["minimax", "MiniMax", /^api\.minimaxi?\.(com|io|chat)$/],
  ["modal", "Modal", /\.modal\.(run|direct)$/],
  ["moonshotai", "Moonshot AI", /^api\.(moonshot\.(ai|cn)|kimi\.com)$/, ["moonshot", "kimi"]],
  ["nebius", "Nebius", /^api\.(studio|tokenfactory)\.nebius\.(ai|com)$/],
  ["novita", "Novita", /^api\.novita\.ai$/],
  ["nvidia", "NVIDIA NIM", /^integrate\.api\.nvidia\.com$/, ["nvidia_nim"]],
  ["ovhcloud", "OVHcloud", /\.endpoints\.kepler\.ai\.cloud\.ovh\.net$/],
  ["perplexity", "Perplexity", /^api\.perplexity\.ai$/],
  ["quicksilverpro", "QuickSilver Pro", /^api\.quicksilverpro\.io$/],
  ["sambanova", "SambaNova", /^api\.sambanova\.ai$/],
  ["scaleway", "Scaleway", /^api\.scaleway\.ai$/],
  ["siliconflow", "SiliconFlow", /^api\.siliconflow\.(cn|com)$/],
  ["vercel", "Vercel AI Gateway", /^ai-gateway\.vercel\.sh$/, ["vercel_ai_gateway"]],
  ["volcengine", "Volcengine Ark", /^ark\.[a-z0-9-]+\.volces\.com$/],
  ["voyageai", "Voyage AI", /^api\.voyageai\.com$/, ["voyage"]],
];

export const COMPATIBLE_PROFILES = PROVIDERS.map(([id, name, host, aliases = []]) =>
  defineProfile({ id, name, aliases, hosts: [host] }),
);
