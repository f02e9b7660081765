import { z } from "zod";
import { type ChannelMessage, truncateText } from "../message.ts";
import { createReceiverShape, defineChannel, GROUP_INTERVAL_FORM_FIELD, httpUrlSchema } from "./definition.ts";
import { sendHttpRequest } from "./http.ts";

const schema = z.strictObject({ ...createReceiverShape("teams", "5m"), url: httpUrlSchema });

/** The documented limit is 28 KB, but a card of 24 KB has been reported to be dropped after it was accepted. */
const MAX_BYTES = 12_000;

/** Tried in order until the card fits. The last has only the title and the links. */
const CARD_SIZES = [
  { lineLength: 2000, lineCount: 20 },
  { lineLength: 300, lineCount: 5 },
  { lineLength: 100, lineCount: 1 },
  { lineLength: 0, lineCount: 0 },
];

/** A TextBlock would read Markdown in a label; a TextRun does not. */
const buildParagraph = (text: string, style = {}, spacing = "none") => ({
  type: "RichTextBlock",
  spacing,
  inlines: [{ type: "TextRun", text, ...style }],
});

function buildCard(message: ChannelMessage, { lineLength, lineCount }: (typeof CARD_SIZES)[number]) {
  const color = message.status === "firing" ? "attention" : "default";
  const content = {
    $schema: "http://adaptivecards.io/schemas/adaptive-card.json",
    type: "AdaptiveCard",
    version: "1.2",
    body: [
      buildParagraph(truncateText(message.title, 300), { weight: "bolder", size: "medium", color }),
      ...(lineCount > 0 ? message.sections : []).flatMap(({ heading, lines }) => [
        buildParagraph(heading, { weight: "bolder" }, "medium"),
        ...lines.slice(0, lineCount).map((line) => buildParagraph(truncateText(line, lineLength))),
        ...(lines.length > lineCount ? [buildParagraph("…")] : []),
      ]),
    ],
    actions: message.links
      .filter(({ url }) => Buffer.byteLength(url) <= MAX_BYTES / 4)
      .map(({ text, url }) => ({ type: "Action.OpenUrl", title: text, url })),
  };
  return JSON.stringify({
    type: "message",
    attachments: [{ contentType: "application/vnd.microsoft.card.adaptive", content }],
  });
}

function sendTeams(channel: z.output<typeof schema>, message: ChannelMessage) {
  const cards = CARD_SIZES.map((size) => buildCard(message, size));
  const body = cards.find((card) => Buffer.byteLength(card) <= MAX_BYTES) ?? cards.at(-1);
  return sendHttpRequest({ url: channel.url, body });
}

export const TEAMS_CHANNEL = defineChannel(schema, {
  label: "Microsoft Teams",
  secretFields: ["url"],
  formFields: [{ name: "url", label: "Workflow URL", placeholder: "https://…/workflows/…" }, GROUP_INTERVAL_FORM_FIELD],
  send: sendTeams,
});
