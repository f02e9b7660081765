import { z } from "zod";
import { type ChannelMessage, truncateText } from "../message.ts";
import { createReceiverShape, defineChannel, GROUP_INTERVAL_FORM_FIELD, httpUrlSchema } from "./definition.ts";
import { sendHttpRequest } from "./http.ts";

const schema = z.strictObject({ ...createReceiverShape("slack", "5m"), url: httpUrlSchema });

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

const escapeText = (text: string) => text.replace(/[&<>]/g, (character) => ENTITIES[character] ?? character);

/** Slack-compatible receivers treat a bare `@everyone` as a mention; a zero-width space prevents that. */
const sanitizeText = (text: string, maxLength: number) =>
  truncateText(escapeText(text).replace(/@(?=\w)/g, "@\u200b"), maxLength).replace(/&\w*…$/, "…");

const buildPlainText = (text: string, maxLength: number) => ({
  type: "plain_text",
  text: sanitizeText(text, maxLength),
  emoji: false,
});

function sendSlack(channel: z.output<typeof schema>, message: ChannelMessage) {
  const links = message.links.map(({ text, url }) => ({
    type: "mrkdwn",
    verbatim: true,
    text: `<${escapeText(url).replaceAll("|", "%7C")}|${text}>`,
  }));
  const blocks = [
    { type: "header", text: buildPlainText(message.title, 150) },
    ...message.sections.map(({ heading, lines }) => ({
      type: "section",
      text: buildPlainText([`${heading}:`, ...lines].join("\n"), 3000),
    })),
    { type: "context", elements: links.filter(({ text }) => text.length <= 3000) },
  ];
  const body = { text: sanitizeText(message.title, 3000), mrkdwn: false, unfurl_links: false, blocks };
  return sendHttpRequest({ url: channel.url, body: JSON.stringify(body) });
}

export const SLACK_CHANNEL = defineChannel(schema, {
  label: "Slack",
  secretFields: ["url"],
  formFields: [
    { name: "url", label: "Incoming webhook URL", placeholder: "https://hooks.slack.com/services/…" },
    GROUP_INTERVAL_FORM_FIELD,
  ],
  minIntervalMs: 1000,
  send: sendSlack,
});
