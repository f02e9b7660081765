import "@fontsource-variable/inter/wght.css";
import "./globals.css";
import type { Metadata } from "next";
import type { ReactNode } from "react";
import { AppProviders } from "#components/shell/app-providers.tsx";

export const metadata: Metadata = { title: { default: "Loadline", template: "%s · Loadline" } };

// Runs before the first paint, so that a chosen theme never flashes the other one.
const APPLY_THEME = "try{document.documentElement.dataset.theme=localStorage.theme}catch{}";

export default function RootLayout({ children }: { children: ReactNode }) {
  return (
    <html lang="en" suppressHydrationWarning>
      <head>
        <script>{APPLY_THEME}</script>
      </head>
      <body>
        <AppProviders>{children}</AppProviders>
      </body>
    </html>
  );
}
