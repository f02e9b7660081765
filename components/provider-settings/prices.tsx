"use client";

import { useMetrics } from "#components/data/use-metrics.ts";
import { Notice } from "#components/ui/badge.tsx";
import { NumberField } from "#components/ui/number-field.tsx";
import { SuggestField } from "#components/ui/suggest-field.tsx";
import type { Column } from "#components/ui/table.tsx";
import type { SavedSetting } from "#lib/settings/pure.ts";
import { formatCount, UNKNOWN } from "#lib/util/pure.ts";
import { getKeyFieldProps, LabelField, OptionalKeyField, useLastWeek } from "./fields.tsx";
import { SettingsCard } from "./settings-card.tsx";

const RATES = [
  { name: "input_mtok", label: "Input", required: true },
  { name: "output_mtok", label: "Output", required: true },
  { name: "cache_read_mtok", label: "Cache read", required: false },
  { name: "cache_write_mtok", label: "Cache write", required: false },
] as const;

const formatPrice = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumFractionDigits: 6 })
  .format;

const COLUMNS: Column<SavedSetting<"prices">>[] = [
  { key: "model", header: "Model", className: "font-medium", cell: ({ model }) => model },
  { key: "provider", header: "Provider", cell: ({ provider }) => provider },
  { key: "tier", header: "Service tier", cell: ({ service_tier }) => service_tier ?? "Any" },
  { key: "account", header: "Account", secondary: true, cell: ({ account }) => account ?? "Any" },
  {
    key: "from",
    header: "From (UTC)",
    secondary: true,
    cell: ({ valid_from }) => valid_from?.replace("T00:00:00Z", "") ?? "Always",
  },
  ...RATES.map(({ name, label }) => ({
    key: name,
    header: label,
    numeric: true,
    cell: ({ [name]: rate }: SavedSetting<"prices">) => (rate === null ? UNKNOWN : formatPrice(rate)),
  })),
];

const MAX_LISTED_MODELS = 5;
/** The notice names a model until its records have been repriced. */
const REPRICING_POLL_MS = 3000;

function UnpricedModelsNotice() {
  const { data } = useMetrics(
    { ...useLastWeek(), refresh: REPRICING_POLL_MS },
    {
      metrics: ["unpriced_attempts"],
      group_by: ["provider", "model"],
      order_by: "-unpriced_attempts",
    },
  );
  const models = (data?.rows ?? []).filter((row) => row.unpriced_attempts);
  if (models.length === 0) return null;
  const modelNames = models.slice(0, MAX_LISTED_MODELS).map(({ provider, model }) => `${model} at ${provider}`);
  if (models.length > MAX_LISTED_MODELS) modelNames.push(formatCount(models.length - MAX_LISTED_MODELS, "other"));
  return (
    <div className="px-4 pb-3">
      <Notice tone="accent">
        Used this week with no price, and so missing from costs and budgets: {modelNames.join(", ")}.
      </Notice>
    </div>
  );
}

export function PricesCard() {
  return (
    <SettingsCard
      kind="prices"
      title="Price overrides"
      noun="price"
      description="Dollars a million tokens, for negotiated rates and models with no list price. A change reprices the stored records, except those that gave their own cost or are past raw retention."
      defaultBehavior="List prices apply."
      columns={COLUMNS}
      getKey={({ provider, model, service_tier, account, valid_from }) => ({
        provider,
        model,
        service_tier,
        account,
        valid_from,
      })}
      renderFields={(price) => (
        <>
          <div className="grid grid-cols-2 gap-3">
            <LabelField dimension="provider" label="Provider" {...getKeyFieldProps("provider", price?.provider)} />
            <LabelField dimension="model" label="Model" {...getKeyFieldProps("model", price?.model)} />
            {RATES.map(({ name, label, required }) => (
              <NumberField
                key={name}
                name={name}
                label={`${label}, $ a million tokens`}
                value={price?.[name]}
                required={required}
                placeholder={required ? undefined : "As input"}
              />
            ))}
          </div>
          <OptionalKeyField
            dimension="service_tier"
            saved={price?.service_tier}
            hint="Without a price of its own, batch traffic gets the provider's usual discount."
          />
          <div className="grid grid-cols-2 gap-3">
            <OptionalKeyField dimension="account" saved={price?.account} />
            <SuggestField
              label="From (UTC)"
              placeholder="Always, or YYYY-MM-DD"
              options={[]}
              {...getKeyFieldProps("valid_from", price?.valid_from)}
              required={false}
            />
          </div>
        </>
      )}
      toBody={(form) => ({
        provider: form.getText("provider"),
        model: form.getText("model"),
        service_tier: form.getText("service_tier"),
        account: form.getText("account"),
        valid_from: form.getText("valid_from"),
        ...Object.fromEntries(RATES.map(({ name }) => [name, form.getNumber(name)])),
      })}
    >
      <UnpricedModelsNotice />
    </SettingsCard>
  );
}
