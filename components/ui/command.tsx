"use client";

import { useApi } from "#components/data/use-api.ts";
import { Code } from "./code-block.tsx";

/** Returns what runs the `loadline` command for the way that the server was installed, such as `npx loadline`. */
export const useCommandPrefix = () => useApi<{ command: string }>("/api/v1/login").data?.command ?? "loadline";

/** Shows a `loadline` command, whose arguments are `children`. */
export function Command({ children }: { children: string }) {
  return <Code>{`${useCommandPrefix()} ${children}`}</Code>;
}
