import type { Dimension, GroupLabels } from "#lib/model/index.ts";
import type { QueryWarning } from "#lib/query/index.ts";

/** What a group was charged over a range. */
export interface Charges {
  /** Token-priced plus provisioned cost; `null` if all of the group's usage is unpriced. */
  cost_usd: number | null;
  /** The part of `cost_usd` that is a share of provisioned pools. */
  provisioned_usd: number;
  attempts: number;
  /** Input plus output. */
  tokens: number;
  /** Attempts that are missing from `cost_usd`. */
  unpriced_attempts: number;
}

/** `POST /api/v1/spend` */
export interface Spend extends Charges {
  warnings: QueryWarning[];
}

export interface StatementFigures extends Charges {
  /** The whole previous month; `null` if it is unpriced, or if no group has data for it. */
  previous_cost_usd: number | null;
  previous_unpriced_attempts: number;
  change_usd: number | null;
  /** `change_usd` ÷ `previous_cost_usd`. */
  change: number | null;
}

export type StatementRow = GroupLabels & StatementFigures;

/** One commitment over the part of a range in which it applied. */
export interface CommitmentUsage {
  id: string;
  name: string;
  pool: string;
  from: string;
  to: string;
  capacity_tpm: number;
  cost_usd: number;
  tokens: number;
  /** Mean tokens a minute ÷ `capacity_tpm`. */
  utilisation: number;
  /** The same usage at token prices; `null` if any of it has no price. */
  pay_per_token_usd: number | null;
  /** The utilisation at which both cost the same. */
  break_even_utilisation: number | null;
}

/** `POST /api/v1/statement` */
export interface Statement {
  month: string;
  timezone: string;
  from: string;
  to: string;
  group_by: Dimension[];
  /** False while the month is in progress. */
  complete: boolean;
  /** Covers both months. A month's bounds can move after a change of the reporting time zone. */
  warnings: QueryWarning[];
  /** Highest cost first. */
  rows: StatementRow[];
  total: StatementFigures;
  /** Covers all tenants whatever the filter, so it is empty for a tenant-scoped caller. */
  commitments: CommitmentUsage[];
}
