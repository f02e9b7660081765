import type { ModelApi, ModelRequest } from "./requests.ts";

/** A response in one API's format: as a non-streaming `body`, and as server-sent event frames. */
export interface CompletionResponse {
  body: object;
  opening: string[];
  deltas: string[];
  closing: string[];
  /** The frame that ends a broken stream. */
  formatErrorFrame(error: object): string;
}

interface Completion extends ModelRequest {
  id: string;
  /** In seconds. */
  created: number;
  /** The text of each choice, split into stream chunks. */
  chunks: string[];
  /** Of all choices together. */
  output_tokens: number;
  truncated: boolean;
}

const formatDataFrame = (payload: object) => `data: ${JSON.stringify(payload)}\n\n`;
const formatEventFrame = (type: string, payload: object) => `event: ${type}\n${formatDataFrame({ type, ...payload })}`;

function buildChatResponse({
  id,
  created,
  model,
  count,
  chunks,
  input_tokens,
  output_tokens,
  ...call
}: Completion): CompletionResponse {
  const commonFields = { id: `chatcmpl-${id}`, created, model };
  const finish_reason = call.truncated ? "length" : "stop";
  const usage = {
    prompt_tokens: input_tokens,
    completion_tokens: output_tokens,
    total_tokens: input_tokens + output_tokens,
    prompt_tokens_details: { cached_tokens: 0 },
  };
  const buildChoices = (choice: object) =>
    Array.from({ length: count }, (_, index) => ({ index, logprobs: null, ...choice }));
  const formatChunk = (rest: object) => formatDataFrame({ ...commonFields, object: "chat.completion.chunk", ...rest });
  const message = { role: "assistant", content: chunks.join(""), refusal: null };
  return {
    body: { ...commonFields, object: "chat.completion", choices: buildChoices({ message, finish_reason }), usage },
    opening: [
      formatChunk({ choices: buildChoices({ delta: { role: "assistant", content: "" }, finish_reason: null }) }),
    ],
    deltas: chunks.map((content) =>
      formatChunk({ choices: buildChoices({ delta: { content }, finish_reason: null }) }),
    ),
    closing: [
      formatChunk({ choices: buildChoices({ delta: {}, finish_reason }) }),
      ...(call.includeUsage ? [formatChunk({ choices: [], usage })] : []),
      "data: [DONE]\n\n",
    ],
    formatErrorFrame: formatDataFrame,
  };
}

function buildResponsesResponse({
  id,
  created,
  model,
  chunks,
  input_tokens,
  output_tokens,
}: Completion): CompletionResponse {
  const text = chunks.join("");
  const part = { type: "output_text", text, annotations: [] };
  const item = { id: `msg_${id}`, type: "message", role: "assistant", status: "completed", content: [part] };
  const initial = {
    id: `resp_${id}`,
    object: "response",
    created_at: created,
    model,
    status: "in_progress",
    output: [],
  };
  const usage = {
    input_tokens,
    input_tokens_details: { cached_tokens: 0 },
    output_tokens,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: input_tokens + output_tokens,
  };
  const body = { ...initial, status: "completed", error: null, output: [item], usage };
  const position = { item_id: item.id, output_index: 0, content_index: 0 };
  let sequence_number = 0;
  const formatNextEvent = (type: string, payload: object) =>
    formatEventFrame(`response.${type}`, { sequence_number: sequence_number++, ...payload });
  return {
    body,
    opening: [
      formatNextEvent("created", { response: initial }),
      formatNextEvent("output_item.added", { output_index: 0, item: { ...item, status: "in_progress", content: [] } }),
      formatNextEvent("content_part.added", { ...position, part: { ...part, text: "" } }),
    ],
    deltas: chunks.map((delta) => formatNextEvent("output_text.delta", { ...position, delta })),
    closing: [
      formatNextEvent("output_text.done", { ...position, text }),
      formatNextEvent("content_part.done", { ...position, part }),
      formatNextEvent("output_item.done", { output_index: 0, item }),
      formatNextEvent("completed", { response: body }),
    ],
    formatErrorFrame: (error) => formatNextEvent("failed", { response: { ...initial, status: "failed", ...error } }),
  };
}

function buildMessagesResponse({
  id,
  model,
  chunks,
  input_tokens,
  output_tokens,
  truncated,
}: Completion): CompletionResponse {
  const usage = { input_tokens, cache_creation_input_tokens: 0, cache_read_input_tokens: 0, output_tokens };
  const stop = { stop_reason: truncated ? "max_tokens" : "end_turn", stop_sequence: null };
  const commonFields = { id: `msg_${id}`, type: "message", role: "assistant", model };
  const initial = {
    ...commonFields,
    content: [],
    stop_reason: null,
    stop_sequence: null,
    usage: { ...usage, output_tokens: 1 },
  };
  return {
    body: { ...commonFields, content: [{ type: "text", text: chunks.join("") }], ...stop, usage },
    opening: [
      formatEventFrame("message_start", { message: initial }),
      formatEventFrame("content_block_start", { index: 0, content_block: { type: "text", text: "" } }),
    ],
    deltas: chunks.map((text) =>
      formatEventFrame("content_block_delta", { index: 0, delta: { type: "text_delta", text } }),
    ),
    closing: [
      formatEventFrame("content_block_stop", { index: 0 }),
      formatEventFrame("message_delta", { delta: stop, usage: { output_tokens } }),
      formatEventFrame("message_stop", {}),
    ],
    formatErrorFrame: (error) => formatEventFrame("error", error),
  };
}

const VECTOR = new Float32Array([0.5, -0.5, 0.5, -0.5]);

function buildEmbeddingsResponse({ model, count, base64, input_tokens }: Completion): CompletionResponse {
  const embedding = base64 ? Buffer.from(VECTOR.buffer).toString("base64") : [...VECTOR];
  const vectors = Array.from({ length: count }, (_, index) => ({ object: "embedding", index, embedding }));
  const usage = { prompt_tokens: input_tokens, total_tokens: input_tokens };
  return {
    body: { object: "list", model, data: vectors, usage },
    opening: [],
    deltas: [],
    closing: [],
    formatErrorFrame: formatDataFrame,
  };
}

const BUILDERS = {
  chat: buildChatResponse,
  responses: buildResponsesResponse,
  messages: buildMessagesResponse,
  embeddings: buildEmbeddingsResponse,
};
const MAX_CHUNKS = 8;

/** `tokens` is the length of each choice. */
export function buildCompletionResponse(
  api: ModelApi,
  request: ModelRequest,
  tokens: number,
  id: string,
  now: number,
): CompletionResponse {
  const count = Math.min(tokens, MAX_CHUNKS);
  const chunks = Array.from({ length: count }, (_, index) => "sim ".repeat(Math.floor((tokens + index) / count)));
  return BUILDERS[api]({
    ...request,
    id,
    created: Math.floor(now / 1000),
    chunks,
    output_tokens: tokens * request.count,
    truncated: tokens === request.max_tokens,
  });
}
