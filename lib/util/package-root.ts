import { fileURLToPath } from "node:url";

/** The directory that contains package.json, whether this module runs from source or from a bundle in dist/. */
export const PACKAGE_ROOT = fileURLToPath(new URL(".", import.meta.resolve("#package.json")));
