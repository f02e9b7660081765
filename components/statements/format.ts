import { formatPercent, UNKNOWN } from "#lib/util/pure.ts";

const formatCurrency = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" }).format;

/** To the cent, however large. */
export function formatAmount(usd: number | null): string {
  if (usd === null) return UNKNOWN;
  return usd > 0 && usd < 0.005 ? "<$0.01" : formatCurrency(usd);
}

export function formatChange({ change_usd, change }: { change_usd: number | null; change: number | null }): string {
  if (change_usd === null) return UNKNOWN;
  const sign = change_usd < 0 ? "−" : "+";
  return `${sign}${formatCurrency(Math.abs(change_usd))}${change === null ? "" : ` (${sign}${formatPercent(Math.abs(change))})`}`;
}

/** `month` is YYYY-MM. */
export const formatMonth = (month: string) =>
  new Date(month).toLocaleDateString("en-US", { month: "long", year: "numeric", timeZone: "UTC" });

export function addMonths(month: string, count: number): string {
  const date = new Date(month);
  date.setUTCMonth(date.getUTCMonth() + count);
  return date.toISOString().slice(0, 7);
}
