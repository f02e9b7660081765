"use client";

import { useState } from "react";
import { useForecasts } from "#components/advisories/use-advisories.ts";
import { useDimensions } from "#components/data/use-dimensions.ts";
import { QueryWarnings } from "#components/labels/query-warnings.tsx";
import { useReportingTimezone } from "#components/storage/reporting-form.tsx";
import { Badge } from "#components/ui/badge.tsx";
import { Field, Select } from "#components/ui/field.tsx";
import { Meter } from "#components/ui/meter.tsx";
import { NumberField } from "#components/ui/number-field.tsx";
import { SuggestField } from "#components/ui/suggest-field.tsx";
import type { Column } from "#components/ui/table.tsx";
import { Time } from "#components/ui/time.tsx";
import { formatDimension, TRAFFIC_DIMENSIONS } from "#components/view/dimensions.ts";
import type { BudgetForecast } from "#lib/analysis/index.ts";
import { type Dimension, type Filter, isCustomDimension } from "#lib/model/index.ts";
import type { Budget } from "#lib/settings/pure.ts";
import { formatCount, formatLabel, formatUsd, UNKNOWN } from "#lib/util/pure.ts";
import { getKeyFieldProps, LabelField } from "./fields.tsx";
import { SettingsCard } from "./settings-card.tsx";

function describeScope(filter: Filter): string {
  const parts = Object.entries(filter).map(([dimension, allowed]) => {
    const [verb, values] = Array.isArray(allowed) ? ["is", allowed] : ["is not", allowed.not];
    return `${formatDimension(dimension as Dimension)} ${verb} ${values.map(formatLabel).join(" or ")}`;
  });
  return parts.join("; ") || "All traffic";
}

/** The form edits a single label value. `saved` may be any filter, so it is offered as an unchanged option. */
function ScopeFields({ saved }: { saved?: Filter }) {
  const hasFilter = saved !== undefined && Object.keys(saved).length > 0;
  const [scope, setScope] = useState(hasFilter ? "saved" : "");
  const dimensions = useDimensions(TRAFFIC_DIMENSIONS);
  const dimension = dimensions.find((candidate) => candidate === scope);
  return (
    <div className="grid auto-cols-fr grid-flow-col gap-3">
      <Field label="Covers">
        <Select name="scope" value={scope} onChange={(event) => setScope(event.target.value)}>
          {hasFilter && <option value="saved">{describeScope(saved)}</option>}
          <option value="">All traffic</option>
          {dimensions.map((candidate) => (
            <option key={candidate} value={candidate}>
              One {isCustomDimension(candidate) ? candidate : formatDimension(candidate).toLowerCase()}
            </option>
          ))}
        </Select>
      </Field>
      {dimension && (
        <LabelField key={dimension} dimension={dimension} label={formatDimension(dimension)} name="value" required />
      )}
    </div>
  );
}

const isSpent = ({ spent_usd, monthly_usd }: BudgetForecast) => (spent_usd ?? 0) >= monthly_usd;

function SpentCell({ forecast }: { forecast: BudgetForecast }) {
  const { spent_usd, monthly_usd, unpriced_attempts, exhausted_at } = forecast;
  return (
    <>
      <span className="flex items-center gap-2.5 md:justify-end">
        {spent_usd === null ? <span className="text-muted">Nothing priced</span> : formatUsd(spent_usd)}
        {spent_usd !== null && (
          <Meter
            share={spent_usd / monthly_usd}
            tone={isSpent(forecast) ? "danger" : exhausted_at ? "warn" : "neutral"}
            className="w-20 max-md:hidden"
          />
        )}
      </span>
      {unpriced_attempts > 0 && (
        <div className="text-muted text-xs">and {formatCount(unpriced_attempts, "unpriced attempt")}</div>
      )}
      <QueryWarnings warnings={forecast.warnings} compact />
    </>
  );
}

function ForecastCell({ forecast }: { forecast: BudgetForecast }) {
  const { exhausted_at, projected_usd } = forecast;
  if (isSpent(forecast)) return <Badge tone="danger">Spent</Badge>;
  if (exhausted_at === null) return projected_usd === null ? UNKNOWN : `${formatUsd(projected_usd)} by month's end`;
  return (
    <Badge tone="warn">
      Runs out <Time value={exhausted_at} format="date" />
    </Badge>
  );
}

export function BudgetsCard() {
  const reportingZone = useReportingTimezone().data?.timezone;
  const forecasts = useForecasts().data?.budgets;
  const findForecast = (budget: Budget) =>
    forecasts?.find(({ name, updated_at }) => name === budget.name && updated_at === budget.updated_at);
  const createForecastCell = (Cell: typeof SpentCell | typeof ForecastCell) => (budget: Budget) => {
    const forecast = findForecast(budget);
    return forecast ? <Cell forecast={forecast} /> : UNKNOWN;
  };
  const columns: Column<Budget>[] = [
    { key: "name", header: "Name", className: "font-medium", cell: ({ name }) => name },
    { key: "filter", header: "Covers", secondary: true, cell: ({ filter }) => describeScope(filter) },
    { key: "usd", header: "A month", numeric: true, cell: ({ monthly_usd }) => formatUsd(monthly_usd) },
    { key: "spent", header: "Spent", numeric: true, cell: createForecastCell(SpentCell) },
    {
      key: "outlook",
      header: "Forecast",
      hint: "At the pace of the last 7 days.",
      numeric: true,
      cell: createForecastCell(ForecastCell),
    },
  ];
  return (
    <SettingsCard
      kind="budgets"
      title="Monthly budgets"
      noun="budget"
      description="Spending against a calendar month's budget, and when it will run out. A budget blocks no calls."
      defaultBehavior="Spending is not forecast."
      columns={columns}
      getKey={({ name }) => ({ name })}
      renderFields={(budget) => (
        <>
          <div className="grid grid-cols-2 gap-3">
            <SuggestField label="Name" options={[]} {...getKeyFieldProps("name", budget?.name)} />
            <NumberField label="Dollars a month" name="monthly_usd" required value={budget?.monthly_usd} />
          </div>
          <ScopeFields saved={budget?.filter} />
          <SuggestField
            label="Time zone"
            hint="The month follows this clock."
            name="timezone"
            required
            defaultValue={budget?.timezone ?? reportingZone ?? "UTC"}
            options={Intl.supportedValuesOf("timeZone")}
          />
        </>
      )}
      toBody={(form, budget) => {
        const scope = form.getText("scope");
        return {
          name: form.getText("name"),
          monthly_usd: form.getNumber("monthly_usd"),
          timezone: form.getText("timezone"),
          filter: scope === "saved" ? budget?.filter : scope ? { [scope]: [form.getText("value")] } : {},
        };
      }}
    />
  );
}
