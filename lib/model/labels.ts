export const LABELS = [
  "provider",
  "model",
  "account",
  "region",
  "project",
  "route",
  "tenant",
  "workload",
  "service_tier",
] as const;

export type Label = (typeof LABELS)[number];
export type Labels = Record<Label, string | null>;

export const NO_LABELS: Readonly<Labels> = {
  provider: null,
  model: null,
  account: null,
  region: null,
  project: null,
  route: null,
  tenant: null,
  workload: null,
  service_tier: null,
};

export const MAX_LABEL_LENGTH = 200;

/** Replaces the values of a label that exceeds its cardinality limit. */
export const OVERFLOW_LABEL = "(other)";
