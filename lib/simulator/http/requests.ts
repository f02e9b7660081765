import { z } from "zod";
import { UserError } from "#lib/util/index.ts";

export type ModelApi = "chat" | "responses" | "embeddings" | "messages";

export interface ModelEndpoint {
  provider: string;
  api: ModelApi;
  deployment?: string;
}

const PATH =
  /^(\/openai(?:\/deployments\/([^/]+))?)?(?:\/v1)?\/(chat(?=\/completions$)|(?:responses|embeddings|messages)$)/;

/** Paths under `/openai` are Azure's, as they are at Azure. */
export function parseEndpoint(path: string): ModelEndpoint | null {
  const [, azure, deployment, api] = PATH.exec(path) ?? [];
  if (!api) return null;
  return { provider: api === "messages" ? "anthropic" : azure ? "azure" : "openai", api: api as ModelApi, deployment };
}

const maxTokensSchema = z.int().min(1).max(10_000_000).nullish();

const bodySchema = z.looseObject({
  model: z.string().min(1).max(200).optional(),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().optional() }).nullish(),
  n: z.int().min(1).max(128).nullish(),
  max_tokens: maxTokensSchema,
  max_completion_tokens: maxTokensSchema,
  max_output_tokens: maxTokensSchema,
});

const CHARACTERS_PER_TOKEN = 4;
const NON_PROMPT_KEYS = new Set(["role", "type", "cache_control"]);

function countPromptCharacters(value: unknown): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null) return 0;
  return Object.entries(value).reduce(
    (sum, [key, part]) => sum + (NON_PROMPT_KEYS.has(key) ? 0 : countPromptCharacters(part)),
    0,
  );
}

/** What the simulator needs to know of a request's body. */
export interface ModelRequest {
  model: string;
  stream: boolean;
  includeUsage: boolean;
  base64: boolean;
  /** Choices, or texts to embed. */
  count: number;
  input_tokens: number;
  /** For each choice. */
  max_tokens: number | null;
}

export function parseModelRequest({ api, deployment }: ModelEndpoint, text: string): ModelRequest {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw new UserError("The body is not valid JSON.");
  }
  const { data: body, error } = bodySchema.safeParse(json);
  if (error) throw new UserError(z.prettifyError(error));

  const model = deployment ?? body.model;
  const prompt = api === "chat" || api === "messages" ? "messages" : "input";
  const max_tokens = body.max_completion_tokens ?? body.max_tokens ?? body.max_output_tokens ?? null;
  if (!model) throw new UserError("model: Field required");
  if (body[prompt] === undefined) throw new UserError(`${prompt}: Field required`);
  if (api === "messages" && max_tokens === null) throw new UserError("max_tokens: Field required");

  const characters = countPromptCharacters([body[prompt], body.system, body.instructions, body.tools]);
  return {
    model,
    stream: body.stream === true && api !== "embeddings",
    includeUsage: body.stream_options?.include_usage === true,
    base64: body.encoding_format === "base64",
    count: api === "embeddings" && Array.isArray(body.input) ? body.input.length : api === "chat" ? (body.n ?? 1) : 1,
    input_tokens: Math.max(1, Math.ceil(characters / CHARACTERS_PER_TOKEN)),
    max_tokens,
  };
}
