import type { AlertRow, ChannelRow } from "#db/schema/alerts.ts";
import type { Filter } from "#lib/model/index.ts";
import type { Store } from "#lib/query/index.ts";
import { DimensionLookups } from "#lib/storage/index.ts";
import { MINUTE } from "#lib/util/index.ts";
import { matchesFilter, parsePoolLabels } from "../labels.ts";
import { receivesRule } from "../rules/routing.ts";
import type { Rule } from "../rules/schema.ts";
import type { AlertLabels } from "../types.ts";

/** Once a filtered channel has failed for this long, the default channels receive its alerts too. */
const FAILOVER_AFTER_MS = 2 * MINUTE;

export type AlertRouter = (alert: AlertRow, rule: Rule) => ChannelRow[];

export const getChannelFilters = ({ settings }: ChannelRow): Filter[] =>
  ("filter" in settings && settings.filter) || [];

/** Returns the labels of `alert` with those implied by its rule's filter, its tenant and each of its pools. */
function listLabelSets(alert: AlertRow, rule: Rule, lookups: DimensionLookups): AlertLabels[] {
  const singleValues = Object.entries(rule.filter).flatMap(([name, values]) =>
    Array.isArray(values) && values.length === 1 ? [[name, values[0]]] : [],
  );
  const labels: AlertLabels = { ...Object.fromEntries(singleValues), ...alert.labels };
  for (const dimension of lookups.attributes.keys())
    labels[dimension] ??= lookups.getAttribute(dimension, labels.tenant ?? null);
  return alert.pools?.length ? alert.pools.map((pool) => ({ ...parsePoolLabels(pool), ...labels })) : [labels];
}

/** Returns a function that selects the channels of an alert. */
export async function createAlertRouter(store: Store, channels: ChannelRow[], now: number): Promise<AlertRouter> {
  const liveChannels = channels.filter(({ retiredAt, settings }) => retiredAt === null && settings.enabled);
  const filteredChannels = liveChannels.filter((channel) => getChannelFilters(channel).length > 0);
  const { merges } = await store.settings.getSnapshot();
  const lookups = await DimensionLookups.load(
    store.sql,
    filteredChannels.flatMap(getChannelFilters).flatMap(Object.keys),
  );
  const receiversByRule = new Map<Rule, ChannelRow[]>();
  const findReceivers = (rule: Pick<Rule, "channels" | "severity">) =>
    liveChannels.filter(({ settings }) => receivesRule(settings, rule));

  // Unlike in a rule's filter, a label that the alert lacks counts as absent.
  const matchesStrictly = (labels: AlertLabels, filter: Filter) =>
    matchesFilter(
      { ...Object.fromEntries(Object.keys(filter).map((name) => [name, null])), ...labels },
      filter,
      merges,
    );
  const acceptsSeverity = ({ settings }: ChannelRow, { severity }: Rule) =>
    "default_for" in settings && (settings.default_for.length === 0 || settings.default_for.includes(severity));
  const isWorking = ({ failingSince }: ChannelRow) => failingSince === null || now - failingSince < FAILOVER_AFTER_MS;

  return (alert, rule) => {
    const receivers = receiversByRule.getOrInsertComputed(rule, findReceivers);
    if (filteredChannels.length === 0) return receivers;
    const labelSets = listLabelSets(alert, rule, lookups);
    const matchesAlert = (channel: ChannelRow) =>
      !filteredChannels.includes(channel) ||
      getChannelFilters(channel).some((filter) => labelSets.some((labels) => matchesStrictly(labels, filter)));
    const candidates =
      rule.channels.length > 0 ? receivers : filteredChannels.filter((channel) => acceptsSeverity(channel, rule));
    const selected = candidates.filter(matchesAlert);
    const isHandled = selected.some((channel) => !filteredChannels.includes(channel) || isWorking(channel));
    // A rule whose named channels are all off has no fallback, which the Alerts page warns of.
    if (isHandled || (rule.channels.length > 0 && receivers.length === 0)) return selected;
    return [...selected, ...findReceivers({ channels: [], severity: rule.severity })];
  };
}
