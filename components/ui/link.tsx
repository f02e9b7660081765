import NextLink from "next/link";
import type { ComponentProps } from "react";

/** A link without prefetching, which in a table would send one request per row. */
export function Link({ className = "quiet-link", ...props }: ComponentProps<typeof NextLink>) {
  return <NextLink prefetch={false} className={className} {...props} />;
}
