/** Input includes both cache counts; output includes reasoning. `null` means not reported. */
export interface TokenCounts {
  input_tokens: number | null;
  output_tokens: number | null;
  cache_read_tokens: number | null;
  cache_write_tokens: number | null;
}

/** The parts of a call's usage that may have a price of their own, by their unit name in genai-prices. */
export type PricedParts = Record<string, number>;

/** A step of a call that is billed separately, such as a compaction. The call's token counts include it. */
export interface ExtraIteration extends TokenCounts {
  model?: string;
  parts?: PricedParts;
}

/** What determines a call's price besides its labels and token counts. It is stored, so that repricing is exact. */
export interface PricingDetails {
  /** The model that the response names, if the `model` label is an alias or a deployment. */
  model?: string;
  /** Where inference ran, if the usage says so. It takes precedence over the `region` label. */
  geography?: string;
  parts?: PricedParts;
  iterations?: ExtraIteration[];
}
