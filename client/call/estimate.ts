import { asObject, type JsonObject } from "./json.ts";

const BYTES_PER_TOKEN = 4;
/** A fixed estimate, because the encoded length of an image or file does not predict its token count. */
const ATTACHMENT_BYTES = 1000 * BYTES_PER_TOKEN;
const PROMPT_FIELDS = "messages system input instructions prompt contents content systemInstruction texts".split(" ");
const SCHEMA_FIELDS = ["tools", "functions", "toolConfig", "response_format"];
const ATTACHMENT_FIELDS = new Set(["image_url", "file_data", "data", "bytes"]);
const STRUCTURE_FIELDS = new Set(["role", "type", "cache_control", "signature", "encrypted_content"]);

/** Estimates the prompt's token count with the heuristic that providers apply on arrival. */
export function estimatePromptTokens(body: JsonObject): number {
  let bytes = 0;
  for (const field of PROMPT_FIELDS) bytes += countPromptBytes(body[field]);
  for (const field of SCHEMA_FIELDS) if (body[field]) bytes += JSON.stringify(body[field]).length;
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

function countPromptBytes(value: unknown): number {
  if (typeof value === "string") return Buffer.byteLength(value);
  if (typeof value === "number") return BYTES_PER_TOKEN;
  let bytes = 0;
  if (Array.isArray(value)) {
    for (const item of value) bytes += countPromptBytes(item);
    return bytes;
  }
  const part = asObject(value);
  for (const field in part) {
    if (ATTACHMENT_FIELDS.has(field) && part.type !== "text") bytes += ATTACHMENT_BYTES;
    else if (!STRUCTURE_FIELDS.has(field)) bytes += countPromptBytes(part[field]);
  }
  return bytes;
}
