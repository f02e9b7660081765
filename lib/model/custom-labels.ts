import { MAX_LABEL_LENGTH } from "./labels.ts";

/** A record's own labels, by name. Names are user input, so read them with `getOwnValue`. */
export type CustomLabels = Readonly<Record<string, string>>;

export const MAX_CUSTOM_LABELS = 20;
export const MAX_LABEL_NAME_LENGTH = 64;

/** Regular expression source, for the `u` flag. It also applies to the names of tenant attributes. */
export const LABEL_NAME_SOURCE = `(?!__)[\\p{L}\\p{N}_][\\p{L}\\p{M}\\p{N}_.:/ -]{0,${MAX_LABEL_NAME_LENGTH - 1}}(?<! )`;
export const LABEL_NAME_RULE = `at most ${MAX_LABEL_NAME_LENGTH} letters, digits, spaces and _ . : / -, beginning with a letter, a digit or one _`;

const LABEL_NAME_PATTERN = new RegExp(`^${LABEL_NAME_SOURCE}$`, "u");
// Trimmed, and without characters that PostgreSQL rejects: \p{Cs} is an unpaired surrogate.
export const LABEL_VALUE_PATTERN = new RegExp(`^(?!\\s)[^\\0\\p{Cs}]{1,${MAX_LABEL_LENGTH}}(?<!\\s)$`, "u");

export const isLabelName = (name: string) => LABEL_NAME_PATTERN.test(name);

/**
 * Returns the label or attribute name of a CSV column. `fixedName` is how the header spells a name that is documented
 * in lower case. If that has capitals, so has the whole header by style, and a capitalised `name` is lower-cased.
 */
export const normalizeColumnCase = (name: string, fixedName: string) =>
  fixedName !== fixedName.toLowerCase() && /^\P{Ll}/u.test(name) ? name.toLowerCase() : name;

/** Ignores inherited properties, because `name` may be `constructor`. */
export const getOwnValue = (labels: CustomLabels | null | undefined, name: string): string | null =>
  labels && Object.hasOwn(labels, name) ? (labels[name] ?? null) : null;

/** Returns the union of `sources`. For a name that several have, the first takes precedence. */
export function mergeCustomLabels(...sources: (CustomLabels | null | undefined)[]): CustomLabels | null {
  const present = sources.filter((labels) => labels != null);
  return present.length <= 1 ? (present[0] ?? null) : Object.assign({}, ...present.reverse());
}

/** Parses `name=value` pairs, as typed in a command or a form. A pair without `=` gets an empty value. */
export const parseLabelPairs = (pairs: readonly string[]): CustomLabels =>
  Object.fromEntries(
    pairs
      .filter((pair) => pair.trim() !== "")
      .map((pair) => {
        const [name = "", ...value] = pair.split("=");
        return [name.trim(), value.join("=").trim()];
      }),
  );

export const formatLabelPairs = (labels: CustomLabels) =>
  Object.entries(labels).map(([name, value]) => `${name}=${value}`);
