import { memoizeByKey } from "#lib/util/pure.ts";
import { type ProviderEndpoint, parseProviderUrl } from "./hosts.ts";

/** The wire formats that generate text; `other` is any further call that names a model. */
export type ApiFormat = "chat" | "responses" | "messages" | "gemini" | "converse" | "other";

/** The properties of a model call that its URL determines. */
export interface CallTarget extends ProviderEndpoint {
  api: ApiFormat;
  /** The provider that defines this wire format; the default for unrecognised hosts. */
  dialect: string;
  model?: string;
  streams: boolean;
}

const ENDPOINTS: [path: RegExp, api: ApiFormat, dialect: string][] = [
  [/\/(chat\/)?completions$/, "chat", "openai"],
  [/\/responses$/, "responses", "openai"],
  [/\/responses\/compact$/, "other", "openai"],
  [/\/interactions$/, "other", "gemini"],
  [/\/messages$/, "messages", "anthropic"],
  [/\/models\/(?<model>[^/:]+):(streamG|g)enerateContent$/, "gemini", "gemini"],
  [/\/models\/(?<model>[^/:]+):(embedContent|batchEmbedContents|predict)$/, "other", "gemini"],
  [/\/models\/(?!count-tokens)(?<model>[^/:]+):(streamR|r)awPredict$/, "messages", "vertex"],
  [/\/model\/(?<model>[^/]+)\/(converse|converse-stream|invoke|invoke-with-response-stream)$/, "converse", "bedrock"],
  [/\/(embeddings|moderations|images\/generations|audio\/speech)$/, "other", "openai"],
  [/\/v[12]\/(chat|embed|rerank)$/, "other", "cohere"],
];

const getCachedTarget = memoizeByKey((address) => {
  const url = URL.parse(address);
  return url && parseCallTarget(url);
});

/** `null` when the URL is not a call to a model (files, model lists, token counts). */
export function getCallTarget(url: string): CallTarget | null {
  // A query string can contain an API key, so it is excluded from the cache key.
  return getCachedTarget(url.split("?", 1)[0] ?? url);
}

function parseCallTarget({ hostname, pathname }: URL): CallTarget | null {
  const endpoint = ENDPOINTS.find(([path]) => path.test(pathname));
  if (!endpoint) return null;
  const [path, api, dialect] = endpoint;
  const scope = parseProviderUrl({ hostname, pathname });
  const model = path.exec(pathname)?.groups?.model ?? scope.deployment;
  return {
    ...scope,
    api,
    dialect: scope.deployment ? "azure" : dialect,
    model: model && decodePathSegment(model),
    streams: /(:stream\w+|-stream)$/.test(pathname),
  };
}

function decodePathSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
