import type { ReactNode } from "react";
import { preload } from "react-dom";
import { Shell } from "#components/shell/shell.tsx";

export default function ShellLayout({ children }: { children: ReactNode }) {
  // Many queries wait for the caller's access, so it loads in parallel with the scripts.
  preload("/api/v1/me", { as: "fetch", crossOrigin: "anonymous" });
  return <Shell>{children}</Shell>;
}
