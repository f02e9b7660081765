import type { LivePool } from "#lib/query/index.ts";
import { SECOND } from "#lib/util/pure.ts";
import { useApi } from "./use-api.ts";

export const useLivePools = () => useApi<{ pools: LivePool[] }>("/api/v1/pools", { refresh: 3 * SECOND });
