import type { ReactNode } from "react";
import { Logo } from "#components/shell/logo.tsx";

/** Pages for people who are not logged in: one card, no navigation. */
export default function BareLayout({ children }: { children: ReactNode }) {
  return (
    <main className="mx-auto flex min-h-dvh max-w-sm flex-col justify-center gap-6 px-4 pb-24">
      <div className="self-center">
        <Logo />
      </div>
      <div className="rounded-xl border bg-surface p-6">{children}</div>
    </main>
  );
}
