"use client";

import { Search } from "lucide-react";
import { useQueryState } from "nuqs";
import { Dashboard } from "#components/dashboard/dashboard.tsx";
import { Button } from "#components/ui/button.tsx";
import { Input } from "#components/ui/field.tsx";
import { Page } from "#components/ui/page.tsx";
import { ATTEMPT_DIMENSIONS } from "#components/view/dimensions.ts";
import { MAX_LABEL_LENGTH } from "#lib/model/index.ts";
import { AttemptList } from "./attempt-list.tsx";
import { RequestLookup } from "./request-lookup.tsx";

/** Ids are pasted from logs, with the quotes and commas around them. */
const normalizePastedId = (text: string) => text.trim().replace(/^(["'`])(.+)\1,?$/, "$2");

export function RequestsPage() {
  const [q, setQ] = useQueryState("q", { history: "push" });
  const id = q?.trim();
  const form = (
    <search>
      <form
        key={id}
        className="flex max-w-2xl gap-1.5"
        onSubmit={(event) => {
          event.preventDefault();
          setQ(normalizePastedId(String(new FormData(event.currentTarget).get("q"))) || null);
        }}
      >
        <Input
          type="search"
          name="q"
          aria-label="Provider request id, request id or task id"
          placeholder="Provider request id, request id or task id"
          defaultValue={id}
          maxLength={MAX_LABEL_LENGTH}
          autoCapitalize="off"
          autoComplete="off"
          spellCheck={false}
          className="grow"
        />
        <Button type="submit">
          <Search />
          Look up
        </Button>
      </form>
    </search>
  );
  const clearSearch = () => setQ(null);
  return id ? (
    <Page title="Requests" actions={<Button onClick={clearSearch}>Back to the list</Button>}>
      {form}
      <RequestLookup key={id} id={id} onClear={clearSearch} />
    </Page>
  ) : (
    <Dashboard marked={false} title="Requests" dimensions={ATTEMPT_DIMENSIONS} comparable={false}>
      {form}
      <AttemptList />
    </Dashboard>
  );
}
