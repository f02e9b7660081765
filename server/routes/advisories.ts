import { z } from "zod";
import { type ForecastsResponse, forecastBudgets, forecastDailyLimits } from "#lib/analysis/index.ts";
import { timeSchema } from "#lib/model/index.ts";
import { poolSchema } from "#lib/settings/index.ts";
import { HOUR, MINUTE } from "#lib/util/index.ts";
import { defineRoute } from "../route.ts";

export const advisoryRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/advisories",
    summary: "A pool's worst minutes, busiest seconds, daily forecast and advisories; by default over the last hour",
    access: "read",
    query: z.strictObject({ pool: poolSchema, from: timeSchema.optional(), to: timeSchema.optional() }),
    handler({ services, query, now, response }) {
      const to = query.to ? Date.parse(query.to) : now + MINUTE;
      return services.reads.runInWorker(
        { response, now },
        "buildPoolReport",
        query.pool,
        { from: query.from ? Date.parse(query.from) : to - HOUR, to },
        now,
      );
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/forecasts",
    summary: "When each daily limit and each monthly budget resets, and when it will run out",
    access: "read",
    handler: async ({ services: { store }, now }): Promise<ForecastsResponse> => ({
      daily: await forecastDailyLimits(store, now),
      budgets: await forecastBudgets(store, now),
    }),
  }),
];
