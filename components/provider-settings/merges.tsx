"use client";

import { Link } from "#components/ui/link.tsx";
import { buildPoolLink } from "#lib/model/index.ts";
import { getKeyFieldProps, LabelField } from "./fields.tsx";
import { SettingsCard } from "./settings-card.tsx";

export function MergesCard() {
  return (
    <SettingsCard
      kind="merges"
      title="Pool merges"
      noun="merge"
      description="Counts pools that draw on one quota together, history included."
      defaultBehavior="Each model, account and region is a pool of its own."
      columns={[
        { key: "pool", header: "Pool", className: "font-medium", cell: ({ pool }) => pool },
        { key: "into", header: "Counts as", cell: ({ into }) => <Link href={buildPoolLink(into)}>{into}</Link> },
      ]}
      getKey={({ pool }) => ({ pool })}
      renderFields={(merge, requestedName) => (
        <>
          <LabelField dimension="pool" label="Pool" {...getKeyFieldProps("pool", merge?.pool, requestedName)} />
          <LabelField dimension="pool" label="Counts as" name="into" required defaultValue={merge?.into} />
        </>
      )}
      toBody={(form) => ({ pool: form.getText("pool"), into: form.getText("into") })}
    />
  );
}
