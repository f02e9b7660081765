import { readFileSync } from "node:fs";
import Markdown, { type Components } from "react-markdown";
import { Card } from "#components/ui/card.tsx";
import { Code } from "#components/ui/code-block.tsx";
import { Page } from "#components/ui/page.tsx";
import { ScrollToHash } from "#components/ui/scroll-to-hash.tsx";
import { buildRunbookAnchor } from "#lib/model/index.ts";

export const dynamic = "force-static";

const MARKDOWN_COMPONENTS: Components = {
  h1: () => null,
  h2: ({ children }) => (
    <h2
      id={buildRunbookAnchor(String(children))}
      className="mt-4 scroll-mt-16 font-semibold text-base target:text-accent"
    >
      {children}
    </h2>
  ),
  ol: ({ children }) => <ol className="grid list-decimal gap-1 pl-5">{children}</ol>,
  code: ({ children }) => <Code>{children}</Code>,
};

/** Rendered from docs/runbook.md at build time, so that alert links work without internet access. */
export default function RunbookPage() {
  return (
    <Page title="Runbook">
      <Card>
        <div className="grid max-w-3xl gap-2">
          <Markdown components={MARKDOWN_COMPONENTS}>{readFileSync("docs/runbook.md", "utf8")}</Markdown>
        </div>
      </Card>
      <ScrollToHash />
    </Page>
  );
}
