import { hash } from "node:crypto";
import type { Rule } from "./schema.ts";

const sortKeys = (_key: string, value: unknown) =>
  typeof value === "object" && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** Hashes what a user can edit. `inhibited_by` is left out, because renaming or deleting another rule changes it. */
export const hashRule = ({ inhibited_by, join_incidents, ...rule }: Rule) =>
  hash("sha256", JSON.stringify(rule, sortKeys), "hex").slice(0, 16);
