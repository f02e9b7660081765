/** Each cause of an episode. Its `title` is also its heading in docs/runbook.md. */
export const CAUSES = {
  burst: { title: "Short burst", advice: "Wait for the retry-after, retry with jitter and smooth the burst." },
  rpm: { title: "Sustained RPM", advice: "Pace or queue the requests; retries cannot fix it." },
  tpm: { title: "Sustained TPM", advice: "Cut tokens, delay work or route to a pool that has headroom." },
  daily: { title: "Daily quota", advice: "Stop retrying and reschedule the work for after the reset." },
  billing: {
    title: "Billing or spend cap",
    advice: "Stop retrying and call the person who can add credit or raise the cap.",
  },
  acceleration: { title: "Acceleration", advice: "Ramp up gradually, by at most half every 15 minutes." },
  capacity: { title: "Provider capacity", advice: "Keep a small retry budget, then fall back to another pool." },
  under_quota: {
    title: "Throttled under the quota",
    advice: "Check the deployment's allocation, then ask the provider's support, with request ids.",
  },
  concurrency: { title: "Concurrency", advice: "Run fewer workers at once." },
  oversize: { title: "Oversize request", advice: "Shrink the request or reroute it to a pool with a higher limit." },
  governor: {
    title: "Refused by the governor",
    advice: "Compare the policy's limits with the provider's, then cut the load, lengthen deadlines or add a fallback.",
  },
  errors: {
    title: "Provider errors",
    advice: "Check the provider's status, keep retries few, and fall back to another pool.",
  },
  invalid_requests: {
    title: "Nearly every request rejected",
    advice: "Check the account's credit, whether the model still exists, and the latest deploy.",
  },
  waiting: {
    title: "Long waits",
    advice: "Find where requests queue, then cut the load, add workers or raise the limit.",
  },
  unknown: {
    title: "Unknown cause",
    advice:
      "Send the responses' headers and error bodies, or set the pool's limits, so that the cause can be determined.",
  },
} as const;

export type Cause = keyof typeof CAUSES;
/** The causes of episodes in which requests fail or wait without being throttled. */
export type ImpactCause = "errors" | "invalid_requests" | "waiting";

export const isThrottlingCause = (cause: Cause) =>
  cause !== "errors" && cause !== "invalid_requests" && cause !== "waiting";

export const RETRY_ANTIPATTERNS = {
  early: {
    title: "Retries before the hint",
    advice: "Wait at least as long as the provider's retry-after, then add jitter.",
  },
  futile: {
    title: "Retries that cannot succeed",
    advice: "Do not retry daily, billing or oversize rejections.",
  },
  stacked: {
    title: "Stacked retries",
    advice: "Retry in one place: set the SDK's maxRetries to 0, or remove the application's loop.",
  },
  replayed: {
    title: "Replayed streams",
    advice: "Do not resend a request whose response was partly delivered: it is paid for twice and repeats its output.",
  },
} as const;

export type RetryAntipattern = keyof typeof RETRY_ANTIPATTERNS;

export const buildRunbookAnchor = (title: string) => title.toLowerCase().replaceAll(" ", "-");

/** Builds the URL path of the runbook section for a cause or a retry antipattern. */
export const buildRunbookPath = ({ title }: { title: string }) => `/runbook#${buildRunbookAnchor(title)}`;
