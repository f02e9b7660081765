import { z } from "zod";
import { UserError } from "./errors.ts";

const SIZE_UNITS: Record<string, string> = { string: "character", array: "item", set: "item" };

function describeLimit(origin: string, comparison: string, limit: number | bigint): string {
  const unit = SIZE_UNITS[origin];
  return unit ? `must have ${comparison} ${limit} ${unit}${limit === 1 ? "" : "s"}` : `must be ${comparison} ${limit}`;
}

/** Replaces zod's default wording. A schema's own message takes precedence. */
export const describeValidationIssue: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === "too_small") {
    if (issue.origin in SIZE_UNITS && issue.minimum === 1) return "must not be empty";
    return describeLimit(issue.origin, issue.inclusive ? "at least" : "more than", issue.minimum);
  }
  if (issue.code === "too_big")
    return describeLimit(issue.origin, issue.inclusive ? "at most" : "less than", issue.maximum);
  if (issue.code === "invalid_value")
    return `must be ${issue.values.map((value) => JSON.stringify(value)).join(" or ")}`;
  if (issue.code !== "invalid_type") return undefined;
  const type = { int: "whole number", record: "object" }[issue.expected as string] ?? issue.expected;
  return `expected ${/^[aeiou]/.test(type) ? "an" : "a"} ${type}${issue.input === undefined ? ", but it is missing" : ""}`;
};

/** Parses user input, or throws a `UserError` that names the first five invalid fields. */
export function validateInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input, { error: describeValidationIssue });
  if (result.success) return result.data;
  const messages = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message));
  throw new UserError(messages.join("; ").slice(0, 2000));
}
