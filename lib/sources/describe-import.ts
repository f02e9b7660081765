import { getRejectionKind } from "./rejection-kind.ts";
import type { ImportResponse } from "./types.ts";

const formatCount = (value: number) => value.toLocaleString("en");

/** The label of each import option on the Sources page. */
export const IMPORT_OPTION_LABELS = {
  map: "Columns",
  ignore: "Columns",
  set: "Constants",
  encoding: "Encoding",
  timezone: "Time zone",
  shift_to_now: "Move its times so that it ends now",
  date_order: "Dates",
  decimal: "Decimals",
};

export type ImportInterface = "command" | "page";

const OPTION_REFERENCE = new RegExp(
  `the (${Object.keys(IMPORT_OPTION_LABELS).join("|")}) option(?: \\((.*?)\\))?`,
  "g",
);

/** Rewrites each `the NAME option (EXAMPLE)` in an API `message` as a command-line flag or as a label on the page. */
export const formatOptionNames = (message: string, target: ImportInterface) =>
  message.replace(OPTION_REFERENCE, (_, name: keyof typeof IMPORT_OPTION_LABELS, example?: string) =>
    target === "page" ? `“${IMPORT_OPTION_LABELS[name]}”` : `--${name.replaceAll("_", "-")} ${example ?? ""}`.trim(),
  );

/** Returns one line for each kind of error, with its first location and its fix. */
export function describeImportErrors(
  { errors, rejected }: Pick<ImportResponse, "errors" | "rejected">,
  target: ImportInterface,
): string[] {
  const errorsByKind = Map.groupBy(errors, ({ message }) => getRejectionKind(message));
  return [...errorsByKind.values()].map(([first, ...others]) => {
    const missing = /^(\w+) is required(?:$|, unless)/.exec(first?.message ?? "")?.[1];
    const value = missing === "status" ? "200" : "VALUE";
    const fix = missing
      ? `. Add it with the map option (${missing}=COLUMN) or the set option (${missing}=${value})`
      : "";
    const countSuffix = others.length > 0 ? ` and ${others.length}${rejected > errors.length ? " or" : ""} more` : "";
    return formatOptionNames(`${first?.place}${countSuffix}: ${first?.message}${fix}`, target);
  });
}

/** Formats an import `response` as text, for the command or the Sources page. */
export function describeImport(
  response: ImportResponse,
  target: ImportInterface,
): { summary: string; notes: string[]; problems: string[] } {
  const { accepted, duplicates, rejected, from, to, ignored_columns } = response;
  const timeRange = from === null ? "" : `, from ${from} to ${to}`;
  const notes = [
    response.replaced.length > 0 && "This file was imported before with other options, and that import was replaced.",
    response.imported_before &&
      "These records were imported before, so they keep the times that they got then. Remove that import to move them.",
    ignored_columns.length > 0 &&
      `${formatOptionNames("Columns not read (see the map option)", target)}: ${ignored_columns.join(", ")}`,
  ];
  const problems = describeImportErrors(response, target);
  if (response.gave_up) problems.push("Nearly every record was invalid, so the rest of the file was not read.");
  return {
    summary: `${formatCount(accepted)} accepted, ${formatCount(duplicates)} duplicates, ${formatCount(rejected)} rejected${timeRange}`,
    notes: notes.filter((note) => note !== false),
    problems,
  };
}
