import type { LogFormat } from "./format.ts";

export const nativeFormat: LogFormat = {
  name: "native",
  title: "Native",
  summary: "Send attempt, queue and task records",
  toRecord: (entry) => entry,
};
