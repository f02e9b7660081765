import { unescape as decode } from "node:querystring";
import { UserError } from "#lib/util/index.ts";
import { type ChannelMessage, truncateText } from "../message.ts";
import { type Channel, getChannelDefinition } from "./registry.ts";
import { SEND_TIMEOUT_MS, type SendResult } from "./send-result.ts";

/** Redacts the secrets of `channel` from `text`: receivers can echo a request, and results are stored and shown. */
function redactSecrets(text: string, channel: Channel) {
  const url = new URL(channel.url);
  const { secretFields, localSecretFields = [] } = getChannelDefinition(channel.type);
  const sentSecrets = Object.entries<unknown>(channel)
    .filter(([field]) => field !== "url" && secretFields.includes(field) && !localSecretFields.includes(field))
    .map(([, value]) => value);
  const headerValues = sentSecrets.flatMap((value) => (value && typeof value === "object" ? Object.values(value) : []));
  const parts = [
    ...url.pathname.split("/"),
    ...url.search.split(/[?&=]/),
    ...headerValues.flatMap((value) => String(value).split(" ")),
  ].filter((part) => part.length >= 6);
  const credentials = url.username && Buffer.from(decode(`${url.username}:${url.password}`)).toString("base64");
  const keys = [url.username, url.password, credentials, ...sentSecrets.filter((value) => typeof value === "string")];
  return [...parts, ...keys]
    .flatMap((secret) => (secret ? [secret, decode(secret)] : []))
    .sort((a, b) => b.length - a.length)
    .reduce((redacted, secret) => redacted.replaceAll(secret, "[secret]"), text);
}

function describeFailure(error: unknown): string {
  if (error instanceof AggregateError) return describeFailure(error.errors[0]);
  if (!(error instanceof Error)) return String(error);
  return error.name === "TimeoutError" ? `Request timed out after ${SEND_TIMEOUT_MS} ms` : error.message;
}

/** Whether `error` occurred before a connection existed, so that nothing was sent. */
function isConnectionFailure(error: unknown): boolean {
  if (error instanceof AggregateError) return error.errors.every(isConnectionFailure);
  const { syscall, code } = Object(error);
  return (
    error instanceof UserError || ["connect", "getaddrinfo"].includes(syscall) || code === "UND_ERR_CONNECT_TIMEOUT"
  );
}

/** Makes one send attempt. Never throws, and redacts secrets from the result. */
export async function sendMessage(channel: Channel, message: ChannelMessage, now: number): Promise<SendResult> {
  let sendResult: SendResult;
  try {
    sendResult = await getChannelDefinition(channel.type).send(channel, message, now);
  } catch (error) {
    sendResult = { ok: false, result: describeFailure(error), mayHaveArrived: !isConnectionFailure(error) };
  }
  return {
    ...sendResult,
    result: truncateText(redactSecrets(sendResult.result, channel).replace(/[\s\p{Cc}]+/gu, " "), 300),
  };
}
