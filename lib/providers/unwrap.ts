/** The contents of an error, without the wrappers that SDKs and gateways add. */
export interface UnwrappedError {
  /** Outermost first. */
  messages: string[];
  /** The subset of `messages` taken from a body that may be a prompt or completion rather than an error. */
  possibleEchoes: Set<string>;
  codes: string[];
  /** Statuses named inside the error, outermost first. */
  statuses: number[];
  /** The provider that a gateway says the error came from. */
  upstream: string | null;
  retryDelay: string | null;
  requestId: string | null;
  /** OpenRouter puts its rate-limit headers in the body. */
  headers: Record<string, string> | null;
}

type FieldRole = "message" | "code" | "wrapper" | "upstream" | "retryDelay" | "requestId";

const assignRole = (role: FieldRole, keys: string) => keys.split(" ").map((key): [string, FieldRole] => [key, role]);

/** Only these fields are read, which excludes the prompts and completions that some errors contain. */
const FIELD_ROLES = new Map([
  ...assignRole("message", "message Message msg error errors detail error_message errorMessage raw body responseBody"),
  ...assignRole("code", "code Code type __type status statusCode status_code httpCode httpStatusCode internalCode"),
  ...assignRole("code", "error_code error_type errorType error_class reason quotaId quota_id quota_limit limit_source"),
  ...assignRole(
    "wrapper",
    "response details violations metadata $metadata headers data cause lastError innererror Error",
  ),
  ...assignRole("wrapper", "choices"),
  ...assignRole("upstream", "provider_name"),
  ...assignRole("retryDelay", "retryDelay retry_delay"),
  ...assignRole("requestId", "request_id requestID"),
]);

const MAX_DEPTH = 10;
const MAX_TEXT = 32_768;
const MAX_PROSE = 4000;
const MAX_VALUES = 1000;

const QUOTED = String.raw`"(?:[^"\\]|\\.)*(?:"|\\?$)|'(?:[^'\\]|\\.)*(?:'|\\?$)`;
/** A key and its scalar, in JSON or as Python prints a dict; a bracket; or another string, to pass over its inside. */
const TOKEN = new RegExp(String.raw`["']([\w$@.-]{1,60})["']\s*:\s*(${QUOTED}|\d+|[[{])?|[[\]{}]|${QUOTED}`, "gs");
const INTRODUCES_ECHO =
  /\b(?:prompt|messages|completion|output|input|text|arguments|payload|pars\w+|(?<!bad )request(?! fail))\b[^\n]{0,40}$/i;
const BODY_START = /(?:\bb?['"])?(?:\[(?:\s|\\n)*)?\{(?:\s|\\n)*\\*["']/;
const ESCAPES: Record<string, string> = { n: "\n", r: " ", t: " " };

function unquoteString(quoted: string): string {
  const inner = quoted.slice(1, quoted.length > 1 && quoted.at(-1) === quoted[0] ? -1 : undefined);
  return inner.includes("\\") ? unescapeText(inner) : inner;
}

const unescapeText = (text: string) =>
  text.replace(/\\(?:u([0-9a-f]{4})|(.))/gis, (_, hex?: string, char = "") =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (ESCAPES[char] ?? char),
  );

const STATUS_IN_TEXT =
  /(?:^|\b(?:error code|status(?:[ _]?code)?|http(?: error)?|error)[:= ]+|\[)([45]\d\d)(?![\w.,]\w)\b/i;
const CODE_IN_TEXT =
  /\b(?:(?:error_code|type|code|quota_id): "?([a-z]\w+|(?<=")\w+)|(\w{1,50}(?:Exception|Error|Exhausted))\b|([A-Z]+(?:_[A-Z]+)+)\b)/g;
/** Google's gRPC clients print an error's details as protobuf text. */
const RETRY_DELAY_IN_TEXT = /retry_delay \{\s*seconds: (\d{1,9})/;
const IDENTIFIER = /^[\w.:#/-]{1,120}$/;

/** Bedrock's stream events are keyed by the exception's name. */
const isException = (key: string) => key.endsWith("Exception");

/** Whether an object under this key is part of the error. Under `message` it is a chat message. */
function isWrapper(key: string): boolean {
  const role = FIELD_ROLES.get(key);
  return role === "wrapper" || (role === "message" && key !== "message") || isException(key);
}

class ErrorUnwrapper implements UnwrappedError {
  messages: string[] = [];
  possibleEchoes = new Set<string>();
  codes: string[] = [];
  statuses: number[] = [];
  upstream: string | null = null;
  retryDelay: string | null = null;
  requestId: string | null = null;
  headers: Record<string, string> | null = null;
  private remainingValueCount = MAX_VALUES;

  readField(key: string, value: unknown, depth: number): void {
    if (value === null || value === undefined || depth > MAX_DEPTH || this.remainingValueCount-- <= 0) return;
    if (isException(key)) this.readCode(key);
    const role = FIELD_ROLES.get(key);
    if (typeof value === "object") {
      if (isWrapper(key)) this.readObject(value, depth + 1);
    } else if (role !== undefined) this.readScalar(role, String(value), depth);
    else if (key === "name" && /(?:Error|Exception)$/.test(String(value))) this.readCode(String(value));
    else if (/^x-ratelimit-/i.test(key)) this.headers = { ...this.headers, [key]: String(value) };
  }

  private readObject(value: object, depth: number): void {
    if (Array.isArray(value)) {
      for (const item of value.slice(0, MAX_VALUES)) this.readField("error", item, depth);
      return;
    }
    if (value instanceof Error) {
      this.readField("message", value.message, depth);
      this.readField("cause", value.cause, depth);
    }
    for (const [key, inner] of Object.entries(value)) this.readField(key, inner, depth);
  }

  private readScalar(role: FieldRole, value: string, depth: number): void {
    if (role === "message") this.readText(value.slice(0, MAX_TEXT), depth);
    else if (role === "code") this.readCode(value);
    else if (role !== "wrapper" && value !== "") this[role] ??= value.slice(0, 256);
  }

  private readCode(code: string): void {
    if (/^[45]\d\d$/.test(code)) this.statuses.push(Number(code));
    else if (IDENTIFIER.test(code)) this.codes.push(code);
  }

  private readText(text: string, depth: number): void {
    const start = text.includes("{") ? text.search(BODY_START) : -1;
    const prose = (start < 0 ? text : text.slice(0, start)).trim();
    if (prose !== "") this.readProse(prose.slice(0, MAX_PROSE));
    if (start < 0) return;
    const body = text.slice(text.indexOf("{", start));
    const previousCount = this.messages.length;
    // A body that was itself quoted, as in Python's b'{\n  "error"…', is still escaped.
    if (depth < MAX_DEPTH && /^\{\s*\\/.test(body)) this.readText(unescapeText(body), depth + 1);
    else this.readPairs(body, depth + 1);
    if (INTRODUCES_ECHO.test(prose.slice(-80)))
      for (const message of this.messages.slice(previousCount)) this.possibleEchoes.add(message);
  }

  private readProse(prose: string): void {
    if (!this.messages.includes(prose)) this.messages.push(prose);
    const status = STATUS_IN_TEXT.exec(prose)?.[1];
    if (status) this.statuses.push(Number(status));
    const delay = RETRY_DELAY_IN_TEXT.exec(prose)?.[1];
    if (delay) this.retryDelay ??= `${delay}s`;
    // Senders that keep no body give the code or the exception's class as the whole error.
    if (IDENTIFIER.test(prose) && !/^[A-Z]?[a-z]+\.?$/.test(prose)) this.readCode(prose);
    else for (const match of prose.matchAll(CODE_IN_TEXT)) this.codes.push(match[1] ?? match[2] ?? match[3] ?? "");
  }

  /** Scans rather than parses, because bodies come cut short, in Python's quotes, or as several stream events. */
  private readPairs(body: string, depth: number): void {
    // How many brackets deep the scan is inside a field that is no part of the error.
    let skipDepth = 0;
    for (const [token, key, value] of body.matchAll(TOKEN)) {
      const opensBracket = /^[[{]/.test(value ?? token);
      if (skipDepth > 0) skipDepth += opensBracket ? 1 : token === "}" || token === "]" ? -1 : 0;
      else if (key === undefined || value === undefined) continue;
      else if (!opensBracket) this.readField(key, /^\d/.test(value) ? value : unquoteString(value), depth);
      else if (isException(key)) this.readCode(key);
      else if (!isWrapper(key)) skipDepth = 1;
    }
  }
}

/** Takes an error body, its text, or a thrown error. */
export function unwrapError(error: unknown): UnwrappedError {
  const unwrapper = new ErrorUnwrapper();
  unwrapper.readField("error", error, 0);
  return unwrapper;
}
