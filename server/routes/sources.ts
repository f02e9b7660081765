import { z } from "zod";
import { FORMAT_TITLES } from "#ingest/formats/registry.ts";
import { listSources, sourceSummarySchema } from "#lib/sources/index.ts";
import { defineRoute } from "../route.ts";

export const sourceRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/sources",
    summary: "List what each key sends: counts, delay, rejections and missing fields",
    access: "read",
    responseSchema: z.object({
      sources: z.array(sourceSummarySchema.extend({ format: z.enum(Object.keys(FORMAT_TITLES)) })),
      format_titles: z.record(z.string(), z.string()),
    }),
    handler: async ({ services: { db, store }, now }) => ({
      sources: await listSources(db, store.lag.current, now),
      format_titles: FORMAT_TITLES,
    }),
  }),
];
