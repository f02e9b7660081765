import type { NextConfig } from "next";

export default {
  poweredByHeader: false,
  agentRules: false,
  images: { unoptimized: true },
  // `npm run typecheck` covers the whole project, so the build does not repeat it.
  typescript: { ignoreBuildErrors: true },
  // Next loads on the first page request, which preloading every other route would delay.
  experimental: { turbopackSourceMaps: false, preloadEntriesOnStart: false },
  turbopack: { root: import.meta.dirname },
} satisfies NextConfig;
