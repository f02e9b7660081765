import type { UnwrappedError } from "./unwrap.ts";

export const MAX_ERROR_LENGTH = 300;
/** Exceeds `MAX_ERROR_LENGTH` so that a key that spans the truncation point is still matched in full. */
const SCANNED_LENGTH = 1000;
const REDACTED = "[redacted]";

/** What follows these is the caller's text, the model's, or a stack trace. */
const ECHO_PREFIX =
  /\b(?:prompts?|messages|content|inputs?|input_value|text|completion|output|generation|failed_generation|arguments|query|payload|request(?: body| data)?|received|got|value|kwargs)["']?\s*(?:(?:was|is)\s*)?[:=]|traceback \(most|\n\s+at |```/i;

const SECRETS: readonly (readonly [RegExp, string])[] = [
  [/\b(bearer|basic)\s+(?=\S*[\d=_-]|\S{16})\S+/gi, `$1 ${REDACTED}`],
  [
    /((?:key|token|secret|password|passwd|pwd|credentials?|authorization|signature|sig|cookie)(?: provided| hash)?(?: \(\w+\))?["']?\s*[:=]\s*["']?)(?!\[redacted|bearer |basic |\d{1,9}\b)[^\s"',;&]+/gi,
    `$1${REDACTED}`,
  ],
  [/(:\/\/)[^\s/@]+@/g, `$1${REDACTED}@`],
  [/(:\/\/[^\s?]+\?)\S+/g, `$1${REDACTED}`],
  [
    /(?<![a-z\d])(?:(?:sk|pk|rk|csk|xai|gsk|tgp|hf|r8|fw|ll|pplx|nvapi|whsec|gh[pousr])[-_]|AIza|A[KS]IA|ABSK|ya29\.|eyJ)[\w*.+/=-]{4,}/g,
    REDACTED,
  ],
];

/** Keys with no prefix: a long word with a digit. Request and organisation ids stay, since support asks for them. */
const LONG_WORD = /(?<![\w+/=-])(?!req_|org[-_])[\w+/=-]{24,}/g;
const isRandomToken = (word: string) => /\d/.test(word) && /[a-z\d+]{20}|^[\da-f-]{36}$/i.test(word);

/** Quoted text is redacted unless it matches this pattern for a model or parameter name. */
const IDENTIFIER = /^(?:[a-z][a-z\d_./:[\]-]{0,80})?$/;
const QUOTED_PHRASE = /(?<!\w)(["'`“])(?=\S)((?:(?!\1)[^”]|(?<=\w)\1(?=\w))*)(?:\1|”|$)/g;
const TRANSPORT_PREFIX = /^(?:event: ?\S+\s+)?(?:data:|error code: \d+ -|\d{3})$/i;
const GENERIC_CODE = /^(?:error|failed|response\.failed|\d+)$/i;

function redactEchoedText(message: string): string {
  const scanned = message.slice(0, SCANNED_LENGTH).replace(/^(\d{3} )?"([^"]*)"$/, "$1$2");
  const echo = ECHO_PREFIX.exec(scanned);
  const retained = echo ? `${scanned.slice(0, echo.index + echo[0].length)} ${REDACTED}` : scanned;
  return retained.replace(QUOTED_PHRASE, (quoted, _, inner: string) => (IDENTIFIER.test(inner) ? quoted : REDACTED));
}

/** The text that is stored for an error: its most exact code and its messages, without credentials or quoted text. */
export function buildStoredError({ messages, possibleEchoes: suspect, codes }: UnwrappedError): string {
  const trustedMessages = messages.filter((message) => !suspect.has(message));
  const informativeMessages = trustedMessages.filter(
    (message) => trustedMessages.length === 1 || !TRANSPORT_PREFIX.test(message.slice(0, 80)),
  );
  const message = informativeMessages.slice(0, 4).map(redactEchoedText).join(" ");
  const code = codes.findLast((candidate) => !GENERIC_CODE.test(candidate));
  let text = code && !message.includes(code) ? `[${code}] ${message}` : message;
  text = text.slice(0, SCANNED_LENGTH).replace(/\0/g, "");
  for (const [secret, replacement] of SECRETS) text = text.replace(secret, replacement);
  text = text.replace(LONG_WORD, (word) => (isRandomToken(word) ? REDACTED : word));
  text = text.replace(/[\s\p{Cc}]{2,}|\p{Cc}/gu, " ").trim();
  if (text.length > MAX_ERROR_LENGTH) text = `${text.slice(0, MAX_ERROR_LENGTH - 1)}…`;
  return text.replace(/\p{Cs}/gu, "") || "error";
}
