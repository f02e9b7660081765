"use client";

import type { ReactNode } from "react";
import { useIsInitialLoadDone } from "#components/data/use-initial-load.ts";
import { Skeleton } from "#components/ui/states.tsx";

/** Renders `children`, and so starts their queries, once the content above them has loaded. */
export function BelowTheFold({ children }: { children: ReactNode }) {
  return useIsInitialLoadDone() ? children : <Skeleton height={240} />;
}
