"use client";

import { Field, Select } from "#components/ui/field.tsx";
import { NumberField } from "#components/ui/number-field.tsx";
import type { SavedSetting } from "#lib/settings/pure.ts";
import { getKeyFieldProps, LabelField, OptionalKeyField } from "./fields.tsx";
import { type FormReader, SettingsCard } from "./settings-card.tsx";

type CountingRule = SavedSetting<"counting">;

/** Each choice's label, and the text of each of its values. */
const CHOICES = {
  free_cache_reads: { label: "Cache reads", options: { true: "Free", false: "Charged" } },
  reserves: {
    label: "Reserved on arrival",
    options: { prompt: "The prompt", sum: "Prompt plus max_tokens", larger: "The larger of prompt and max_tokens" },
  },
  settles: { label: "After the response", options: { true: "Settled to actual use", false: "The reservation stays" } },
  charges_failures: { label: "Failed attempts", options: { true: "Charged in full", false: "Charged what they used" } },
} satisfies Partial<Record<keyof CountingRule, { label: string; options: Record<string, string> }>>;

const CHOICE_NAMES = Object.keys(CHOICES) as (keyof typeof CHOICES)[];

function describeRule(rule: CountingRule): string {
  const choices = CHOICE_NAMES.filter((name) => rule[name] !== null).map((name) => {
    const { label, options }: { label: string; options: Record<string, string> } = CHOICES[name];
    return `${label}: ${options[String(rule[name])]?.toLowerCase()}`;
  });
  return [...(rule.output_weight === null ? [] : [`Output × ${rule.output_weight}`]), ...choices].join(" · ");
}

const readFlag = (form: FormReader, name: string) =>
  form.getText(name) === null ? null : form.getText(name) === "true";

export function CountingRulesCard() {
  return (
    <SettingsCard
      kind="counting"
      title="Counting rules"
      noun="counting rule"
      description="Changes how calls count against a quota, such as Bedrock's output burndown. It applies to records that arrive from now on."
      defaultBehavior="Calls count as their provider documents."
      columns={[
        { key: "provider", header: "Provider", className: "font-medium", cell: ({ provider }) => provider },
        { key: "model", header: "Model", cell: ({ model }) => model ?? "Any" },
        { key: "account", header: "Account", cell: ({ account }) => account ?? "Any" },
        { key: "rule", header: "Rule", cell: describeRule },
      ]}
      getKey={({ provider, model, account }) => ({ provider, model, account })}
      renderFields={(rule) => (
        <>
          <LabelField dimension="provider" label="Provider" {...getKeyFieldProps("provider", rule?.provider)} />
          <div className="grid gap-3 sm:grid-cols-2">
            <OptionalKeyField dimension="model" saved={rule?.model} />
            <OptionalKeyField dimension="account" saved={rule?.account} />
            {CHOICE_NAMES.map((name) => (
              <Field key={name} label={CHOICES[name].label}>
                <Select name={name} defaultValue={String(rule?.[name] ?? "")}>
                  <option value="">As the provider documents</option>
                  {Object.entries(CHOICES[name].options).map(([value, text]) => (
                    <option key={value} value={value}>
                      {text}
                    </option>
                  ))}
                </Select>
              </Field>
            ))}
          </div>
          <NumberField
            name="output_weight"
            label="Output weight"
            hint="The quota tokens that one output token costs."
            step={1}
            value={rule?.output_weight}
          />
        </>
      )}
      toBody={(form) => ({
        provider: form.getText("provider"),
        model: form.getText("model"),
        account: form.getText("account"),
        output_weight: form.getNumber("output_weight"),
        reserves: form.getText("reserves"),
        free_cache_reads: readFlag(form, "free_cache_reads"),
        settles: readFlag(form, "settles"),
        charges_failures: readFlag(form, "charges_failures"),
      })}
    />
  );
}
