import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { UserError } from "#lib/util/index.ts";
import type { Policy } from "../api/policy.ts";

/** Reads YAML or JSON. The governor checks the content. An empty file means the defaults. */
export function readPolicyFile(path: string): Policy {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)).replace(/\r\n?/g, "\n");
    // A key with a null value is treated as absent. Without `stringKeys`, a tenant named 007 would become 7.
    return parse(text, (_, value) => value ?? undefined, { merge: true, stringKeys: true }) ?? {};
  } catch (error) {
    throw new UserError(`Cannot read the policy ${path}: ${error instanceof Error ? error.message : error}`);
  }
}
