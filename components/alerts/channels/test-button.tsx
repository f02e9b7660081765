"use client";

import { fetchJson } from "#components/data/api.ts";
import { useAction } from "#components/data/use-api.ts";
import { Button, type ButtonStyleProps } from "#components/ui/button.tsx";

export const useChannelTest = ({ id }: { id: string }) =>
  useAction(() => fetchJson<{ ok: boolean; result: string }>(`/api/v1/channels/${id}/test`, { method: "POST" }));

type ChannelTest = ReturnType<typeof useChannelTest>;

export function TestButton({ test, ...appearance }: { test: ChannelTest } & ButtonStyleProps) {
  return (
    <Button {...appearance} disabled={test.isPending} onClick={() => test.mutate()}>
      {test.isPending ? "Sending…" : "Send a test"}
    </Button>
  );
}

export function TestResult({ test: { data, error } }: { test: ChannelTest }) {
  const outcome = error ? { ok: false, result: error.message } : data;
  return (
    <p role="status" className={`wrap-anywhere text-xs empty:hidden ${outcome?.ok ? "text-ok" : "text-danger"}`}>
      {outcome && `${outcome.ok ? "The test was delivered" : "The test failed"}: ${outcome.result}`}
    </p>
  );
}
