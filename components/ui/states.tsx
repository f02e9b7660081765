"use client";

import type { UseQueryResult } from "@tanstack/react-query";
import clsx from "clsx";
import type { ReactNode } from "react";
import { Button } from "./button.tsx";

interface EmptyStateProps {
  title: string;
  /** What to do next. */
  children?: ReactNode;
  action?: ReactNode;
}

export function EmptyState({ title, children, action }: EmptyStateProps) {
  return (
    <div className="mx-auto grid max-w-md justify-items-center gap-1 px-4 py-8 text-center">
      <p className="wrap-anywhere font-medium">{title}</p>
      {children && <div className="wrap-anywhere text-muted">{children}</div>}
      {action && <div className="mt-2 flex flex-wrap justify-center gap-2">{action}</div>}
    </div>
  );
}

export function ErrorState({ error, retry }: { error: Error; retry: () => void }) {
  return (
    <div role="alert" className="mx-auto grid max-w-md justify-items-center gap-1 px-4 py-8 text-center">
      <p className="font-medium text-danger">This could not be loaded</p>
      <p className="wrap-anywhere text-muted">{error.message}</p>
      <Button className="mt-2" onClick={() => retry()}>
        Try again
      </Button>
    </div>
  );
}

/** A loading placeholder with the `height` of the final content. */
export function Skeleton({ height = 120 }: { height?: number }) {
  return (
    <div role="status" aria-label="Loading" aria-busy style={{ height }} className="p-2">
      <div className="h-full rounded-md bg-subtle motion-safe:animate-pulse" />
    </div>
  );
}

interface QueryBoundaryProps<Data> {
  query: UseQueryResult<Data>;
  height?: number;
  children: (data: Data) => ReactNode;
}

/** A skeleton, then the data or the failure. When a refresh fails, the old data stays but fades. */
export function QueryBoundary<Data>({ query, height, children }: QueryBoundaryProps<Data>) {
  if (query.data !== undefined) {
    return <div className={clsx("min-w-0", query.isError && "opacity-60")}>{children(query.data)}</div>;
  }
  return query.error ? <ErrorState error={query.error} retry={query.refetch} /> : <Skeleton height={height} />;
}
