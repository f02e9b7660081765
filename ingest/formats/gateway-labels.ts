import { type JsonObject, toObject, toText } from "../core/fields.ts";

type GatewayLabels = Record<string, unknown>;

const LABEL_FIELD = /^(?:x-loadline-label-|labels\.)(.+)/i;

/** Adds the request headers or log fields named `x-loadline-label-NAME` or `labels.NAME` in `fields` to `labels`. */
export function extractLabelFields(fields: JsonObject, labels?: GatewayLabels): GatewayLabels | undefined {
  let result = labels;
  for (const field in fields) {
    const name = LABEL_FIELD.exec(field)?.[1];
    const value = name && toText(fields[field]);
    if (name && value) result = { ...result, [name]: value };
  }
  return result;
}

/** Callers put anything in LiteLLM's metadata, and Loadline stores no credentials or prompts. */
const SENSITIVE_NAME =
  /(?:^|[^a-z])(?:(?:api)?key|token|secret|password|authorization|cookie|prompt|messages?|content|input|output|query|text)$|^user_api_key/;

const isSafeName = (name: string) => !SENSITIVE_NAME.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase());

/** LiteLLM adds these tags itself. */
const AUTOMATIC_TAG = /^(?:User-Agent|Credential): /;

/** Maps a `name:value` or `name=value` tag to that label, and the other `tags` to the label `tag`. */
function mapTags(tags: unknown): [string, unknown][] {
  const entries: [string, unknown][] = [];
  const plainTags = new Set<string>();
  for (const tag of Array.isArray(tags) ? tags : []) {
    if (typeof tag !== "string" || AUTOMATIC_TAG.test(tag)) continue;
    const separatorIndex = tag.search(/[:=]/);
    if (separatorIndex > 0) entries.push([tag.slice(0, separatorIndex).trim(), tag.slice(separatorIndex + 1)]);
    else plainTags.add(tag);
  }
  return plainTags.size === 0 ? entries : [...entries, ["tag", [...plainTags].sort().join()]];
}

/** Returns the labels of a LiteLLM entry. A header takes precedence over a tag, and a tag over metadata. */
export function extractLiteLlmLabels(tags: unknown, metadata: JsonObject): GatewayLabels | undefined {
  const entries = [
    ...Object.entries(toObject(metadata.requester_metadata)),
    ...Object.entries(toObject(metadata.spend_logs_metadata)),
    ...mapTags(tags),
  ].filter(([name, value]) => typeof value !== "object" && isSafeName(name));
  return extractLabelFields(
    toObject(metadata.requester_custom_headers),
    entries.length === 0 ? undefined : Object.fromEntries(entries),
  );
}
