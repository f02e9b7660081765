import { z } from "zod";

export const newViewSchema = z.strictObject({
  name: z.string().trim().min(1).max(200),
  search: z.string().max(16_000).describe("The query string of the Explore page"),
});

export const savedViewSchema = newViewSchema.extend({ id: z.int(), saved_by: z.string(), saved_at: z.string() });

export type NewView = z.output<typeof newViewSchema>;
export type SavedView = z.output<typeof savedViewSchema>;
