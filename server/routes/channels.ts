import { z } from "zod";
import {
  channelChangeSchema,
  channelSchema,
  deleteChannel,
  describeChannelTypes,
  getChannel,
  listChannels,
  type StoredChannel,
  saveChannel,
  sendTestNotification,
} from "#lib/alerts/index.ts";
import { channelResponseSchema, deliveryAttemptSchema } from "../openapi/alerting-responses.ts";
import { defineRoute } from "../route.ts";
import { addVersion } from "../versions.ts";

const channelTypeSchema = z.object({
  type: z.string(),
  label: z.string(),
  fields: z.array(
    z.object({
      name: z.string(),
      label: z.string(),
      placeholder: z.string().optional(),
      hint: z.string().optional(),
      optional: z.literal(true).optional(),
      format: z.enum(["list", "headers"]).optional(),
      secret: z.boolean(),
      bound_to_host: z.boolean().describe("It is dropped when the host of the URL changes, and must be entered again"),
    }),
  ),
});

const addChannelVersion = (channel: StoredChannel & { secret?: string }) => addVersion(channel, ["health", "secret"]);

export const channelRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/channels",
    summary: "List channels and their health, without their secrets",
    access: "read",
    responseSchema: z.object({ channels: z.array(channelResponseSchema), types: z.array(channelTypeSchema) }),
    handler: async ({ services }) => ({
      channels: (await listChannels(services)).map(addChannelVersion),
      types: describeChannelTypes(),
    }),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/channels",
    summary: "Create a channel",
    access: "edit",
    status: 201,
    body: channelSchema,
    responseSchema: channelResponseSchema,
    handler: ({ services, body, now }) => saveChannel(services, body, now).then(addChannelVersion),
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/channels/:id",
    summary: "Read a channel, by id or name",
    access: "read",
    responseSchema: channelResponseSchema,
    handler: ({ services, params }) => getChannel(services, params.id).then(addChannelVersion),
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/channels/:id",
    summary: "Replace a channel; secrets that are left out are kept",
    access: "edit",
    body: channelChangeSchema,
    responseSchema: channelResponseSchema,
    readCurrent: ({ services, params }) => getChannel(services, params.id).then(addChannelVersion),
    handler: ({ services, params, body, now }) => saveChannel(services, body, now, params.id).then(addChannelVersion),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/channels/:id",
    summary: "Delete a channel that no rule names",
    access: "edit",
    handler: ({ services, params, now }) => deleteChannel(services.db, params.id, now),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/channels/:id/test",
    summary: "Send a test message and report the result",
    access: "edit",
    responseSchema: deliveryAttemptSchema,
    handler: ({ services, params, now }) =>
      sendTestNotification(services.db, services.alerting.deliveryWorker, params.id, now),
  }),
];
