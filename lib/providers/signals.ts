import { DAY } from "#lib/util/pure.ts";
import type { ThrottleSignal } from "./profile.ts";

// Gateways and compatible endpoints relay any provider's errors under another's name, so unambiguous signals are
// tested for every provider. Signals whose meaning depends on the provider are in the profiles.

const BILLING_CODE =
  /insufficient_quota|credit_balance_exhausted|(?:spend|_usage)_limit_(?:exceeded|reached)|budget_?exceeded|blocked_api_access|billing_(?:error|not_active|hard_limit|disabled)|exceeded_current_quota|insufficient_(?:balance|user_quota|credits?)|credits_exhausted|arrearage|overdue|freetieronly|commoditynotpurchased|setlimitexceeded/;

/** Codes and statuses that are sufficient to determine the class. */
export const DECISIVE_SIGNALS: readonly ThrottleSignal[] = [
  { throttleClass: null, code: /modelnotready/ },
  { throttleClass: null, text: /model is not ready/ },
  // OpenRouter holds credit for each call in flight, and gives it back when they end.
  { throttleClass: "concurrency", code: /in_flight_budget/ },
  { throttleClass: "concurrency", status: 402, text: /in-flight requests/ },
  // LiteLLM's cooldown hides the cause.
  { throttleClass: "unknown", requiresRateLimit: true, text: /no deployments available for selected model/ },
  // Alibaba, Scaleway and others report rate limits with OpenAI's code or sentence for an empty balance.
  {
    throttleClass: "billing",
    text: /(?:free|month(?:ly)?) allocated quota exceeded|free tier of the model has been exhausted/,
  },
  { throttleClass: "daily", text: /(?:hour|week(?:ly)?) allocated quota exceeded/ },
  { throttleClass: "tpm", requiresRateLimit: true, text: /allocated quota exceeded|#token-limit/ },
  { throttleClass: "tpm", code: /^throttling\.allocationquota$/m },
  { throttleClass: "tpm", status: 429, text: /current (?:quota|limit) of tokens per minute/ },
  { throttleClass: "rpm", status: 429, text: /current (?:quota|limit) of requests per minute/ },
  { throttleClass: "concurrency", status: 429, text: /current (?:quota|limit) of concurrent requests/ },
  { throttleClass: "billing", status: 402 },
  // Portkey's budget.
  { throttleClass: "billing", status: 412 },
  { throttleClass: "billing", code: BILLING_CODE },
  {
    throttleClass: "acceleration",
    code: /^(?:slow_down|ramp_limit_exceeded|limit_burst_rate|throttling\.burstrate|requestbursttoofast)$/m,
  },
  { throttleClass: "capacity", status: 529 },
  {
    throttleClass: "capacity",
    code: /overloaded|capacity_(?:exhausted|exceeded)|no_?capacity|queue_exceeded|^resource_unavailable$/m,
  },
  // Google: a limit of 0 means that the model is not in the account's tier, whichever quota is named.
  { throttleClass: "billing", requiresRateLimit: true, text: /quota exceeded for metric[^\n]{0,200}\blimit: 0\b/ },
  { throttleClass: "daily", requiresRateLimit: true, code: /perday/ },
  { throttleClass: "tpm", requiresRateLimit: true, code: /tokens\w*perminute/ },
  { throttleClass: "rpm", requiresRateLimit: true, code: /perminute/ },
  { throttleClass: "tpm", code: /^dynamic_token_limited$|tpm(?:ratelimit)?exceeded$/m },
  {
    throttleClass: "rpm",
    code: /^(?:dynamic_request_limited|limit_requests|throttling\.ratequota)$|rpm(?:ratelimit)?exceeded$/m,
  },
  { throttleClass: "concurrency", code: /^throttling\.concurrency$/m },
];

/** At OpenAI this sentence means billing. Google opens every quota error with it, and then names the quota. */
export const QUOTA_SENTENCE_ALONE =
  /^(?!.*(?:quota exceeded for|per (?:minute|second|day)|\b[rt]p[md]\b)).*exceeded your current quota/s;

/** Message and header patterns, most specific first. */
export const DESCRIPTIVE_SIGNALS: readonly ThrottleSignal[] = [
  { throttleClass: "billing", code: /^(?!.*resource_?exhausted)/s, text: QUOTA_SENTENCE_ALONE },
  {
    throttleClass: "billing",
    text: /credit balance is too low|(?:specified|reached your) (?:\w+ ){0,3}usage limits|(?:organization|project) usage limit|no credits remaining|spend alert threshold|prepayment credits|insufficient (?:balance|credits|funds)|used all available credits|(?:spend|spending|billing|budget|credit)(?: hard)? (?:limit|cap) (?:has been |was |is )?(?:reached|exceeded)|(?:reached|exceeded) (?:\w+ ){0,3}(?:spend|spending|billing) (?:limit|cap)|budget (?:has been |is )?(?:exceeded|exhausted)|exceededbudget|extra usage is required|out of credits|key (?:usage )?limit exceeded|(?:have any|requires more) credits/,
  },
  {
    throttleClass: "billing",
    text: /account is in good standing|account is in arrears|overdue balance|balance (?:is )?(?:insufficient|not enough|exhausted)|no resource package|(?:exceeded|depleted) your monthly included credits|余额不足|欠费|无可用资源包|额度(?:不足|已用尽)|套餐已到期|每月使用上限/,
  },
  // Some SDKs print the code in the message.
  { throttleClass: "billing", requiresRateLimit: true, text: BILLING_CODE },
  { throttleClass: "billing", requiresRateLimit: true, text: /(?:per|\/) ?month\b|monthly (?:\w+ )?(?:limit|quota)\b/ },
  // Azure API Management's quota runs for anything from an hour to a year.
  { throttleClass: "billing", text: /(?:token|call volume) quota\b/, status: 403, waitMs: DAY + 1 },
  { throttleClass: "daily", text: /(?:token|call volume) quota\b/, status: 403 },
  { throttleClass: "oversize", requiresRateLimit: true, text: /request too large/ },
  { throttleClass: "oversize", requiresRateLimit: true, status: 413 },
  {
    throttleClass: "acceleration",
    requiresRateLimit: true,
    text: /usage increase rate|(?:sharp|sudden) increase|acceleration limit|rate increased too quickly|^(?:429 )?slow down/,
  },
  // Messages quote the names of models and deployments, so "daily" or "concurrent" in a name must not count.
  {
    throttleClass: "daily",
    requiresRateLimit: true,
    text: /per[ _-]day|\b[rt]pd\b|\/ ?day\b|\bdaily (?:\w+ ){0,2}(?:limit|quota|cap|allocation)\b/,
  },
  // A subscription's window of hours or days: as with a daily quota, no retry succeeds before the reset.
  {
    throttleClass: "daily",
    requiresRateLimit: true,
    text: /\b(?:\d+[ -]hour|weekly) (?:\w+ )?(?:limit|quota)\b|usage limit reached for \d+ hour|今日调用次数|每日.{0,8}(?:上限|限额)|的使用上限/,
  },

  { throttleClass: "concurrency", requiresRateLimit: true, header: /concurrent|parallel/ },
  { throttleClass: "billing", requiresRateLimit: true, header: /budget/ },
  { throttleClass: "tpm", requiresRateLimit: true, header: /token/ },
  { throttleClass: "rpm", requiresRateLimit: true, header: /request|call/ },

  {
    throttleClass: "concurrency",
    requiresRateLimit: true,
    text: /concurren(?![a-z]*-)|parallel[ _]request(?!s? limit.*crossed [rt]pm)|simultaneous|并发/,
  },
  {
    throttleClass: "capacity",
    text: /overloaded|high (?:demand|traffic)|rate-limited upstream|temporarily unable|(?:at|over|no|insufficient) capacity|capacity (?:exceeded|exhausted)|resource exhausted\.|too many connections|访问量过大|负载已饱和/,
  },
  { throttleClass: "capacity", requiresRateLimit: true, text: /resource unavailable/ },
  {
    throttleClass: "tpm",
    requiresRateLimit: true,
    text: /limit type: tokens|exceeded (?:the )?provisioned(?:-managed)? throughput/,
  },
  { throttleClass: "rpm", requiresRateLimit: true, text: /limit type: requests/ },
  // Together lists both limits without saying which was hit.
  { throttleClass: "unknown", requiresRateLimit: true, text: /queries and \d+ tokens per min/ },
  {
    throttleClass: "tpm",
    requiresRateLimit: true,
    text: /tokens?[ _-]?(?:per[ _-]|\/ ?)(?:sec|min|hour)|\([io]?tpm\)|tokens? (?:rate )?limit|too many tokens|token_count|tokens_per_|number of (?:request )?tokens|byminute\w*tokens/,
  },
  {
    throttleClass: "rpm",
    requiresRateLimit: true,
    text: /(?:requests?|queries|calls|models|images)[ _-]?(?:per[ _-]|\/ ?)(?:sec|min|hour)|\(rp[ms]\)|call rate limit|requests? (?:rate )?limit|requests_per_|number of requests|byminute\b|exceeded your current requests list|频率过高/,
  },
  { throttleClass: "tpm", requiresRateLimit: true, text: /^(?!.*\brpm\b).*\b[io]?tpm\b/s },
  { throttleClass: "rpm", requiresRateLimit: true, text: /^(?!.*\btpm\b).*\b(?:rp[ms]|qp[ms])\b/s },

  // These codes name the unit and not the window, so wording comes first. 2003 is Cloudflare's, which counts requests.
  { throttleClass: "tpm", requiresRateLimit: true, code: /^(?:tokens|token_quota_exceeded|too_many_tokens_error)$/m },
  { throttleClass: "rpm", requiresRateLimit: true, code: /^(?:requests|request_quota_exceeded|2003)$/m },
];

/** Identifies a rate limit at any status: in a stream, behind a gateway's 500, or as Bedrock's 400 or Groq's 413. */
export const RATE_LIMIT_CODE =
  /rate_?limit|throttl|resource_?exhausted|too_?many_(?:requests|tokens)|toomanyrequests|quota_?exceeded|^1300$/m;
export const RATE_LIMIT_TEXT =
  /rate[ -]?limit|too many (?:requests|tokens(?:, please| per))|quota exceeded|throttl|tokens per min/;

/** Retryable errors that arrive with no status, or inside a 200. */
export const TRANSIENT_ERROR =
  /time[d ]*out|connection|econn|epipe|eai_again|socket|network|fetch failed|terminated|premature|modelnotready|modelstreamerror|server_?error|internal|unavailable|^api_error$/m;

/** Errors that a gateway generates without calling the provider. */
export const GATEWAY_CODE = /^(?:budget_exceeded|budgetexceedederror|aigatewayerror|2003)$/m;
export const GATEWAY_TEXT =
  /no deployments available for selected model|rate limit exceeded for \w+: .*limit type|max parallel request limit|crossed tpm \/ rpm|model rate limit exceeded\. [rt]pm limit=|deployment over (?:user-)?defined (?:[rt]pm |rate)limit|over available [rt]pm=|priority-based rate limit exceeded|model capacity reached for|budget has been exceeded|^token (?:limit|quota) (?:is|will be) exceeded/;

/** Returns the service tier whose quota the lower-case error `text` names, or `null`. */
export function findErrorTier(text: string): string | null {
  if (/exceeded (?:the )?provisioned(?:-managed)? throughput/.test(text)) return "provisioned";
  return /fast mode (?:input|output) tokens/.test(text) ? "fast" : null;
}
