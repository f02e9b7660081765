"use client";

import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { NuqsAdapter } from "nuqs/adapters/next/app";
import { Tooltip } from "radix-ui";
import { type ReactNode, useSyncExternalStore } from "react";
import { STALE_TIME_MS } from "#components/data/use-polled-query.ts";
import { MINUTE, UserError } from "#lib/util/pure.ts";

const isRetryable = (error: Error) => !(error instanceof UserError && (error.status < 500 || error.code === "timeout"));

const client = new QueryClient({
  defaultOptions: {
    queries: {
      staleTime: STALE_TIME_MS,
      gcTime: 2 * MINUTE,
      retry: (failureCount, error) => failureCount < 1 && isRetryable(error),
      // The server may be on the local machine or network, so send requests even if the browser is offline.
      networkMode: "always",
    },
    mutations: { networkMode: "always" },
  },
});

const subscribeNoop = () => () => {};

export function AppProviders({ children }: { children: ReactNode }) {
  // Pages depend on the URL, the clock and the browser's zone, none of which the build knows.
  const inBrowser = useSyncExternalStore(
    subscribeNoop,
    () => true,
    () => false,
  );
  return (
    <QueryClientProvider client={client}>
      <NuqsAdapter>
        <Tooltip.Provider delayDuration={200}>{inBrowser && children}</Tooltip.Provider>
      </NuqsAdapter>
    </QueryClientProvider>
  );
}
