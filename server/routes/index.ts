import type { Route } from "../route.ts";
import { advisoryRoutes } from "./advisories.ts";
import { alertRoutes } from "./alerts.ts";
import { annotationRoutes } from "./annotations.ts";
import { auditRoutes } from "./audit.ts";
import { capacityRoutes } from "./capacity.ts";
import { channelRoutes } from "./channels.ts";
import { clientPackageRoute } from "./client-package.ts";
import { configurationRoutes } from "./configuration.ts";
import { dashboardRoutes } from "./dashboards.ts";
import { diagnosisRoutes } from "./diagnosis.ts";
import { displayLinkRoutes } from "./display-links.ts";
import { healthRoutes } from "./health.ts";
import { importRoutes } from "./imports.ts";
import { incidentRoutes } from "./incidents.ts";
import { ingestRoutes } from "./ingest.ts";
import { keyRoutes } from "./keys.ts";
import { leaseRoutes } from "./leases.ts";
import { loginRoutes } from "./login.ts";
import { createOpenApiRoute } from "./openapi.ts";
import { otlpRoutes } from "./otlp.ts";
import { overrideRoutes } from "./overrides.ts";
import { poolRoutes } from "./pools.ts";
import { prometheusRoutes } from "./prometheus.ts";
import { queryRoutes } from "./query.ts";
import { recordRoutes } from "./records.ts";
import { ruleRoutes } from "./rules.ts";
import { settingsRoutes } from "./settings.ts";
import { sloRoutes } from "./slos.ts";
import { sourceRoutes } from "./sources.ts";
import { statementRoutes } from "./statements.ts";
import { storageRoutes } from "./storage.ts";
import { tenantRoutes } from "./tenants.ts";
import { userRoutes } from "./users.ts";
import { viewRoutes } from "./views.ts";

/** Every route that Loadline handles itself. Any other path is a page. */
export const routes: Route[] = [
  ...healthRoutes,
  ...prometheusRoutes,
  ...ingestRoutes,
  ...importRoutes,
  ...otlpRoutes,
  ...keyRoutes,
  clientPackageRoute,
  ...loginRoutes,
  ...userRoutes,
  ...auditRoutes,
  ...storageRoutes,
  ...alertRoutes,
  ...incidentRoutes,
  ...annotationRoutes,
  ...ruleRoutes,
  ...channelRoutes,
  ...settingsRoutes,
  ...configurationRoutes,
  ...queryRoutes,
  ...poolRoutes,
  ...overrideRoutes,
  ...leaseRoutes,
  ...advisoryRoutes,
  ...recordRoutes,
  ...diagnosisRoutes,
  ...capacityRoutes,
  ...sloRoutes,
  ...statementRoutes,
  ...viewRoutes,
  ...dashboardRoutes,
  ...displayLinkRoutes,
  ...tenantRoutes,
  ...sourceRoutes,
  createOpenApiRoute(() => routes),
];
