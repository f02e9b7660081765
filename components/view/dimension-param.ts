import { createParser } from "nuqs";
import { type Dimension, isCustomDimension, isDimension } from "#lib/model/index.ts";

/** Parses a URL parameter that names one of `builtIns`, a custom label or a tenant attribute. */
export const parseAsDimension = (builtIns: readonly Dimension[]) =>
  createParser<Dimension>({
    parse: (text) => (isDimension(text) && (isCustomDimension(text) || builtIns.includes(text)) ? text : null),
    serialize: String,
  });
