import { z } from "zod";
import {
  apiKeySchema,
  createKey,
  formatObjectName,
  getOrCreateFirstRecordKey,
  keyChangeSchema,
  keyIdSchema,
  listKeys,
  newKeySchema,
  revokeKey,
  setKeyLabels,
} from "#lib/auth/index.ts";
import { validateInput } from "#lib/util/index.ts";
import { defineRoute } from "../route.ts";

export const keyRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/keys",
    summary: "List API keys",
    access: "admin",
    responseSchema: z.object({ keys: z.array(apiKeySchema) }),
    handler: async ({ services }) => ({ keys: await listKeys(services.db) }),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/keys",
    summary: "Create an API key",
    access: "admin",
    status: 201,
    body: newKeySchema,
    responseSchema: apiKeySchema.extend({ key: z.string().describe("Shown only in this response") }),
    handler: ({ services, body }) => createKey(services.db, body),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/keys/first-record",
    summary: "Create the ingest key that the empty overview shows, unless it exists",
    access: "admin",
    responseSchema: z.object({ key: z.string() }),
    async handler({ services: { db, secret }, recordChanges }) {
      const { key, created } = await getOrCreateFirstRecordKey(db, secret);
      recordChanges(created ? [{ object: formatObjectName("key", created.name), after: created }] : []);
      return { key };
    },
  }),
  defineRoute({
    method: "PATCH",
    path: "/api/v1/keys/:id",
    summary: "Replace an API key's default labels",
    access: "admin",
    body: keyChangeSchema,
    responseSchema: apiKeySchema,
    async handler({ services, params, body }) {
      const key = await setKeyLabels(services.db, validateInput(keyIdSchema, params.id), body.labels);
      services.ingest.keyLabels.delete(key.id);
      return key;
    },
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/keys/:id",
    summary: "Revoke an API key",
    access: "admin",
    async handler({ services, params, now }) {
      await revokeKey(services.db, validateInput(keyIdSchema, params.id), now);
      services.keys.clearCache();
    },
  }),
];
