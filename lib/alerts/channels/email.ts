import { isIP } from "node:net";
import { unescape as decode } from "node:querystring";
import { createTransport } from "nodemailer";
import { z } from "zod";
import { type ChannelMessage, truncateText } from "../message.ts";
import { getHostname, resolveAllowedAddresses } from "./addresses.ts";
import { createReceiverShape, createUrlSchema, defineChannel, GROUP_INTERVAL_FORM_FIELD } from "./definition.ts";
import { SEND_TIMEOUT_MS, type SendResult } from "./send-result.ts";

const EXAMPLE_URL = "smtp://user:password@mail.example.com:587";

const addressSchema = z.email({ pattern: z.regexes.html5Email, error: "expected an email address" });

const schema = z.strictObject({
  ...createReceiverShape("email", "5m"),
  url: createUrlSchema(/^smtps?$/, EXAMPLE_URL),
  from: addressSchema,
  to: z.union(
    [z.array(addressSchema).min(1).max(50), addressSchema.transform((address) => [address])],
    "expected email addresses",
  ),
});

const isLoopback = (address: string) => address === "::1" || address.startsWith("127.");

/** Sends plain text only, so labels cannot inject markup. `references` puts an incident's emails in one thread. */
async function sendEmail(channel: z.output<typeof schema>, message: ChannelMessage): Promise<SendResult> {
  const url = new URL(channel.url);
  const host = getHostname(url);
  const addresses = await resolveAllowedAddresses(host);
  const address = (addresses.find(({ family }) => family === 4) ?? addresses[0])?.address ?? host;
  const secure = url.protocol === "smtps:";
  const transport = createTransport({
    host: address,
    port: Number(url.port) || (secure ? 465 : 587),
    secure,
    tls: isIP(host) ? {} : { servername: host },
    // Require TLS for a password, except on loopback, where a relay rarely has a valid certificate.
    requireTLS: url.password !== "" && !isLoopback(address),
    ignoreTLS: isLoopback(address),
    auth: url.username ? { user: decode(url.username), pass: decode(url.password) } : undefined,
    connectionTimeout: SEND_TIMEOUT_MS,
    greetingTimeout: SEND_TIMEOUT_MS,
    socketTimeout: SEND_TIMEOUT_MS,
  });
  const paragraphs = [
    message.title,
    ...message.sections.map(({ heading, lines }) => [heading, ...lines].join("\n  ")),
    message.links.map(({ text, url }) => `${text}: ${url}`).join("\n"),
  ];
  const domain = channel.from.split("@")[1];
  try {
    const sent = await transport.sendMail({
      from: { name: "Loadline", address: channel.from },
      to: channel.to,
      envelope: { from: channel.from, to: message.pendingRecipients ?? channel.to },
      subject: truncateText(message.title, 200),
      text: `${paragraphs.join("\n\n")}\n`,
      messageId: `<${message.id}@${domain}>`,
      references: `<${message.incident}@${domain}>`,
      headers: { "Auto-Submitted": "auto-generated" },
    });
    const rejections = sent.rejectedErrors ?? [];
    if (rejections.length > 0) {
      return {
        ok: false,
        result: `SMTP ${rejections.map(({ recipient, response }) => `rejected ${recipient}: ${response}`).join("; ")}`,
        pendingRecipients: rejections.flatMap(({ recipient, responseCode }) =>
          recipient && Number(responseCode) < 500 ? [recipient] : [],
        ),
      };
    }
    return { ok: true, result: `SMTP ${sent.response}` };
  } catch (error) {
    if (!(error instanceof Error && "responseCode" in error)) throw error;
    return { ok: false, result: `SMTP ${error.message}` };
  }
}

export const EMAIL_CHANNEL = defineChannel(schema, {
  label: "Email",
  secretFields: ["url"],
  formFields: [
    { name: "url", label: "SMTP server", placeholder: EXAMPLE_URL, hint: "Use smtps:// for implicit TLS." },
    { name: "from", label: "From", placeholder: "loadline@example.com" },
    {
      name: "to",
      label: "To",
      placeholder: "on-call@example.com",
      hint: "Separate addresses with commas.",
      format: "list",
    },
    GROUP_INTERVAL_FORM_FIELD,
  ],
  getReceiverId: ({ to }) => to.toSorted().join(),
  send: sendEmail,
});
