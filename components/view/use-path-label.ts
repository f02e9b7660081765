import { usePathname } from "next/navigation";
import { parsePathLabel } from "#lib/model/index.ts";

/** The pool, provider or tenant that the page's path names. */
export const usePathLabel = () => parsePathLabel(usePathname());
