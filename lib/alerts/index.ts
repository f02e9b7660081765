export { setAlertAcknowledgement, setIncidentAcknowledgement } from "./acknowledge.ts";
export { findAlert, getAlert, listAlertHistory, listOpenAlerts, pruneAlertHistory } from "./alerts.ts";
export { parseYamlDocuments } from "./as-code/parse-yaml.ts";
export { joinRuleFiles, readRuleFile } from "./as-code/read.ts";
export { ruleTestSchema, runRuleTests } from "./as-code/rule-tests.ts";
export {
  formatRuleDiff,
  formatYaml,
  formatYamlDiff,
  getChangeAction,
  omitRuleDefaults,
  writeRuleFile,
} from "./as-code/write.ts";
export {
  CHANNEL_DEFINITIONS,
  CHANNEL_TYPES,
  type ChannelType,
  type ChannelTypeDescription,
  describeChannelTypes,
  getChannelDefinition,
} from "./channels/registry.ts";
export { reencryptChannels } from "./channels/rekey.ts";
export { type ChannelsResponse, channelChangeSchema, channelSchema, type StoredChannel } from "./channels/schema.ts";
export {
  deleteChannel,
  findChannel,
  getChannel,
  getRetainedSecrets,
  listChannels,
  saveChannel,
  tryDecryptChannel,
} from "./channels/store.ts";
export { listDeliveries, resendDelivery } from "./delivery/log.ts";
export { sendTestNotification } from "./delivery/test-notification.ts";
export { runBacktest } from "./evaluation/backtest.ts";
export { previewRule } from "./evaluation/preview.ts";
export { getIncident } from "./incidents/detail.ts";
export { listIncidents, measurePendingIncidents } from "./incidents/list.ts";
export { renderIncidentReview } from "./incidents/review.ts";
export { addIncidentNote, deleteIncidentNote, noteSchema } from "./incidents/store.ts";
export {
  type Incident,
  type IncidentDetail,
  type IncidentTrend,
  TIMELINE_KINDS,
  type TimelineEvent,
  TREND_STATES,
} from "./incidents/types.ts";
export * from "./pure.ts";
export { toAuditedRuleChange } from "./rules/audit.ts";
export { listRuleUpdates, resolveRuleUpdate } from "./rules/built-in-store.ts";
export type { RuleChange } from "./rules/diff.ts";
export { applyRulesSchema, backtestSchema, conditionSchema, previewSchema, ruleFieldsSchema } from "./rules/schema.ts";
export {
  applyRules,
  buildRuleRow,
  checkRuleReferences,
  deleteRule,
  findRule,
  getRule,
  listRules,
  removeRule,
  saveRule,
  updateRule,
} from "./rules/store.ts";
export { openAlerting } from "./service.ts";
export { createSilence, endSilence, listSilences, silenceSchema } from "./silences.ts";
export { buildBurnRateRules } from "./slos/burn-rate-rules.ts";
export { type Slo, type StoredSlo, sloFieldsSchema, sloSchema } from "./slos/schema.ts";
export { deleteSlo, getSlo, listSlos, saveSlo } from "./slos/store.ts";
export { IS_LIVE_CHANNEL, type Transaction } from "./storage.ts";
export type {
  Alert,
  AlertLabels,
  AlertsResponse,
  BacktestEpisode,
  BacktestResponse,
  ConditionResult,
  Delivery,
  ListedRule,
  PreviewResponse,
  RuleUpdate,
  Silence,
} from "./types.ts";
