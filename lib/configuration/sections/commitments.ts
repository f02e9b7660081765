import type { z } from "zod";
import { commitmentSchema, deleteCommitment, listCommitments, saveCommitment } from "#lib/analysis/index.ts";
import { defineSection } from "./section.ts";

export const COMMITMENTS_SECTION = defineSection<z.output<typeof commitmentSchema>>({
  type: "commitment",
  schema: commitmentSchema,
  keyFields: ["name"],
  listEntries: async ({ tx }) => (await listCommitments(tx)).map(({ id, ...commitment }) => commitment),
  resolveEntry: async (_, { id, ...commitment }) => commitment,
  saveEntry: ({ tx }, commitment, stored) => saveCommitment(tx, commitmentSchema.parse(commitment), stored?.name),
  deleteEntry: ({ tx }, { name }) => deleteCommitment(tx, name),
});
