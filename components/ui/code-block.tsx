import type { ReactNode } from "react";
import { CopyButton } from "./copy-button.tsx";

export function CodeBlock({ code }: { code: string }) {
  return (
    <div className="flex min-w-0 items-start rounded-lg border bg-canvas text-left">
      <pre className="wrap-anywhere min-w-0 grow whitespace-pre-wrap p-3 font-mono text-xs leading-5">
        <code>{code}</code>
      </pre>
      <div className="p-2">
        <CopyButton text={code} iconOnly />
      </div>
    </div>
  );
}

export function Code({ children }: { children: ReactNode }) {
  return <code className="wrap-anywhere rounded bg-subtle px-1 py-px font-mono text-ink text-xs">{children}</code>;
}
