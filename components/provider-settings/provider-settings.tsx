"use client";

import { useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { Skeleton } from "#components/ui/states.tsx";
import { AliasesCard } from "./aliases.tsx";
import { BudgetsCard } from "./budgets.tsx";
import { CountingRulesCard } from "./counting-rules.tsx";
import { SubstitutesCard, WaitsCard } from "./impact-settings.tsx";
import { LimitsCard } from "./limits.tsx";
import { MergesCard } from "./merges.tsx";
import { PricesCard } from "./prices.tsx";
import { SplitsCard } from "./splits.tsx";

export function ProviderSettings() {
  if (!useHasAllTenantAccess()) return <Skeleton height={480} />;
  return (
    <>
      <LimitsCard />
      <MergesCard />
      <SplitsCard />
      <CountingRulesCard />
      <SubstitutesCard />
      <WaitsCard />
      <BudgetsCard />
      <PricesCard />
      <AliasesCard />
    </>
  );
}
