import { sql } from "drizzle-orm";
import { z } from "zod";
import { SCHEMA_VERSION } from "#db/write-fence.ts";
import { UnavailableError } from "#lib/util/index.ts";
import { defineRoute } from "../route.ts";

const healthResponseSchema = z.object({ status: z.literal("ok") });

export const healthRoutes = [
  defineRoute({
    method: "GET",
    path: "/healthz",
    summary: "Whether the process is alive",
    access: "open",
    responseSchema: healthResponseSchema,
    handler: () => ({ status: "ok" as const }),
  }),
  defineRoute({
    method: "GET",
    path: "/readyz",
    summary: "Whether the database responds and has this version's schema",
    access: "open",
    responseSchema: healthResponseSchema,
    async handler({ services }) {
      const newer = await services.db.orm.execute(
        sql`select 1 from loadline_migrations where position >= ${SCHEMA_VERSION}`,
      );
      if (newer.length > 0)
        throw new UnavailableError("A newer Loadline has upgraded the database. Upgrade this replica.");
      return { status: "ok" as const };
    },
  }),
];
