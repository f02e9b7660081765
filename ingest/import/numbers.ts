import { ValidationError } from "../core/validation-error.ts";
import type { ImportOptions } from "./options.ts";

export type DecimalMark = ImportOptions["decimal"];

/** In 1,234 and 1.234, the locale decides whether the mark is a decimal or a thousands separator. */
const AMBIGUOUS_NUMBER = /^[1-9]\d{0,2}[.,]\d{3}$/;
const NUMBER_PATTERNS = {
  point: /^(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?(?:e[+-]?\d+)?$/i,
  comma: /^(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?(?:e[+-]?\d+)?$/i,
};

/** Without a dollar sign, and without the spaces or apostrophes that group thousands. */
const stripFormatting = (cell: string) =>
  cell.replace(/^\+|^(?:US\$|USD|\$)\s*|\s?(?:\$|USD)$|(?<=\d)[\s'’](?=\d{3}(?!\d))/g, "");

/** The decimal mark that `text` implies, if any. An integer has no fraction, so its mark separates thousands. */
function detectDecimalMark(text: string, isInteger: boolean): DecimalMark {
  if (AMBIGUOUS_NUMBER.test(text))
    return !isInteger || text.endsWith("000") ? undefined : text.includes(",") ? "point" : "comma";
  const point = NUMBER_PATTERNS.point.test(text);
  return point === NUMBER_PATTERNS.comma.test(text) ? undefined : point ? "point" : "comma";
}

/** The mark on which all of these cells agree, if they show one. */
export function inferDecimalMark(cells: readonly { text: string; whole: boolean }[]): DecimalMark {
  const marks = new Set(cells.map(({ text, whole: isInteger }) => detectDecimalMark(stripFormatting(text), isInteger)));
  marks.delete(undefined);
  return marks.size === 1 ? [...marks][0] : undefined;
}

/** The accounting number format shows zero as a dash beside the currency symbol. */
const ACCOUNTING_ZERO = /^(?:\$\s*[-–—]|[-–—]\s*\$)$/;

/** Creates the parser for a numeric column. Non-numeric text is returned unchanged for the schema to reject. */
export function createNumberReader(
  field: string,
  isInteger: boolean,
  { explicit, inferred }: { explicit: DecimalMark; inferred: DecimalMark },
  delimiter: string,
) {
  return (cell: string): unknown => {
    if (/^\d{1,15}$/.test(cell)) return Number(cell);
    if (cell.length > 40) return cell;
    if (ACCOUNTING_ZERO.test(cell)) return 0;
    const text = stripFormatting(cell);
    // Only a spreadsheet that writes decimal commas has a reason for semicolons.
    const defaultMark = delimiter !== ";" && !text.includes(",") ? "point" : undefined;
    const mark = explicit ?? detectDecimalMark(text, isInteger) ?? inferred ?? defaultMark;
    if (mark === undefined && AMBIGUOUS_NUMBER.test(text)) {
      const remedy = "choose with the decimal option (point or comma)";
      return new ValidationError(field, `is "${text}", with decimals or thousands: ${remedy}`);
    }
    if (!/\d/.test(text)) return cell;
    if (NUMBER_PATTERNS[mark ?? "point"].test(text))
      return Number(mark === "comma" ? text.replaceAll(".", "").replace(",", ".") : text.replaceAll(",", ""));
    const contradictsOption = explicit !== undefined && /^[\d.,]+$/.test(text);
    return contradictsOption
      ? new ValidationError(field, `is "${text}", which has no decimal ${explicit}: check the decimal option`)
      : cell;
  };
}
