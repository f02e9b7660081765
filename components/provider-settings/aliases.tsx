"use client";

import { SuggestField } from "#components/ui/suggest-field.tsx";
import { PROVIDER_PROFILES } from "#lib/providers/pure.ts";
import { getKeyFieldProps, LabelField } from "./fields.tsx";
import { SettingsCard } from "./settings-card.tsx";

export function AliasesCard() {
  return (
    <SettingsCard
      kind="aliases"
      title="Provider aliases"
      noun="alias"
      description="Gives your own name for a provider that provider's headers, token counting and prices. It applies to records that arrive from now on."
      defaultBehavior="A name that Loadline does not know is a provider of its own."
      columns={[
        { key: "alias", header: "Name in records", className: "font-medium", cell: ({ alias }) => alias },
        { key: "provider", header: "Counts as", cell: ({ provider }) => provider },
      ]}
      getKey={({ alias }) => ({ alias })}
      renderFields={(saved, requestedName) => (
        <>
          <LabelField
            dimension="provider"
            label="Name in records"
            placeholder="azure-eu"
            {...getKeyFieldProps("alias", saved?.alias, requestedName)}
          />
          <SuggestField
            label="Counts as"
            name="provider"
            required
            placeholder="azure"
            defaultValue={saved?.provider}
            options={PROVIDER_PROFILES.map(({ id }) => id)}
          />
        </>
      )}
      toBody={(form) => ({ alias: form.getText("alias"), provider: form.getText("provider") })}
    />
  );
}
