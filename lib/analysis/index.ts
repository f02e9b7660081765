export { forecastBudgets } from "./advisories/budgets.ts";
export { forecastDailyLimits } from "./advisories/daily.ts";
export { buildPoolReport } from "./advisories/report.ts";
export type { BudgetForecast, DailyForecast, ForecastsResponse, PoolReport } from "./advisories/types.ts";
export { forecastCapacity } from "./capacity/forecast/forecast.ts";
export {
  type CapacityForecast,
  FORECAST_RANGE_DAYS,
  GROWTH_STATUSES,
  type GrowthStatus,
  type LimitForecast,
  type PoolForecast,
} from "./capacity/forecast/types.ts";
export { planCapacity } from "./capacity/plan.ts";
export { capacityPlanSchema, whatIfSchema } from "./capacity/schemas.ts";
export { runWhatIf } from "./capacity/what-if.ts";
export {
  type MetricsPanelData,
  type PanelData,
  type PanelScope,
  type PoolHeadroom,
  readPanelData,
} from "./dashboards/panel-data.ts";
export { diagnosePool, listEpisodes } from "./diagnosis/list-episodes.ts";
export { findRetryFaults } from "./diagnosis/retries.ts";
export type { DiagnosisResponse, Episode, EpisodesResponse } from "./diagnosis/types.ts";
export * from "./pure.ts";
export { calculateBurnRate, readIndicator } from "./slos/indicator.ts";
export { buildSloReport } from "./slos/report.ts";
export { objectiveSchema } from "./slos/schemas.ts";
export { getSloWindow, readSloStatus } from "./slos/status.ts";
export type { BudgetSpend, Indicator, Objective, SloReport, SloStatus, SloStatusRow } from "./slos/types.ts";
export { deleteCommitment, getCommitment, listCommitments, saveCommitment } from "./statements/commitments.ts";
export {
  type Commitment,
  commitmentSchema,
  type StatementRequest,
  spendSchema,
  statementSchema,
} from "./statements/schemas.ts";
export { readSpend } from "./statements/spend.ts";
export { buildStatement, STATEMENT_COLUMNS } from "./statements/statement.ts";
export type { CommitmentUsage, Spend, Statement, StatementRow } from "./statements/types.ts";
