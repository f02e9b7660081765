import { capacityPlanSchema, whatIfSchema } from "#lib/analysis/index.ts";
import { UserError } from "#lib/util/index.ts";
import { forecastResponseSchema, planResponseSchema, whatIfResponseSchema } from "../openapi/capacity-responses.ts";
import { defineRoute } from "../route.ts";

export const capacityRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/capacity/forecast",
    summary: "Forecast when each pool's demand reaches a limit, and the limit to request; worst first",
    access: "read",
    responseSchema: forecastResponseSchema,
    handler: (context) => context.services.reads.runInlineOrInWorker(context, "forecastCapacity", context.now),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/capacity/plan",
    summary: "Compute the safe request rate and worker count, from a pool's traffic or from supplied figures",
    access: "read",
    tenantScoped: true,
    body: capacityPlanSchema,
    responseSchema: planResponseSchema,
    handler({ services, principal, body, now, response }) {
      if (principal.tenants && body.pool !== undefined) {
        throw new UserError(
          `A pool's traffic covers all tenants, and your access is limited to: ${principal.tenants.join(", ")}.`,
          "forbidden",
          403,
        );
      }
      return services.reads.runInWorker({ response, now }, "planCapacity", body, now);
    },
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/capacity/what-if",
    summary: "Replay a stored period against other limits, growth, max_tokens or retries",
    access: "read",
    body: whatIfSchema,
    responseSchema: whatIfResponseSchema,
    handler: (context) => context.services.reads.runInWorker(context, "runWhatIf", context.body),
  }),
];
