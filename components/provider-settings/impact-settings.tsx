"use client";

import { useLivePools } from "#components/data/use-live-pools.ts";
import { Checkbox, Field, Input } from "#components/ui/field.tsx";
import { formatDuration, SECOND } from "#lib/util/pure.ts";
import { getKeyFieldProps, LabelField } from "./fields.tsx";
import { SettingsCard } from "./settings-card.tsx";

const toFieldName = (pool: string) => `pool ${pool}`;

export function SubstitutesCard() {
  const livePools = useLivePools().data?.pools.map(({ pool }) => pool) ?? [];
  const listChoices = (members: readonly string[] = []) => [...new Set([...members, ...livePools])].sort();
  return (
    <SettingsCard
      kind="substitutes"
      title="Substitute pools"
      noun="group"
      description="Pools that may serve each other's traffic. A diagnosis recommends only a healthy pool from the same group."
      defaultBehavior="A diagnosis may recommend any healthy pool in the same region."
      columns={[
        { key: "name", header: "Group", className: "font-medium", cell: ({ name }) => name },
        { key: "pools", header: "Pools", className: "wrap-anywhere py-2", cell: ({ pools }) => pools.join(", ") },
      ]}
      getKey={({ name }) => ({ name })}
      renderFields={(saved, requestedName) => (
        <>
          <Field label="Name">
            <Input placeholder="EU chat" {...getKeyFieldProps("name", saved?.name, requestedName)} />
          </Field>
          <fieldset className="wrap-anywhere grid max-h-64 gap-1 overflow-y-auto">
            <legend className="mb-1 font-medium text-xs">Pools</legend>
            {listChoices(saved?.pools).map((pool) => (
              <Checkbox key={pool} label={pool} name={toFieldName(pool)} defaultChecked={saved?.pools.includes(pool)} />
            ))}
          </fieldset>
        </>
      )}
      toBody={(form, saved) => ({
        name: form.getText("name"),
        pools: listChoices(saved?.pools).filter((pool) => form.getText(toFieldName(pool))),
      })}
    />
  );
}

export function WaitsCard() {
  return (
    <SettingsCard
      kind="waits"
      title="Maximum waits"
      noun="maximum wait"
      description="A request that waits longer counts as delayed, and can page. It applies to records that arrive from now on."
      defaultBehavior="A request is delayed once it has waited 30 seconds."
      columns={[
        {
          key: "workload",
          header: "Workload",
          className: "font-medium",
          cell: ({ workload }) => (workload === "*" ? "All others" : workload),
        },
        { key: "wait", header: "Maximum wait", numeric: true, cell: ({ max_wait_ms }) => formatDuration(max_wait_ms) },
      ]}
      getKey={({ workload }) => ({ workload })}
      renderFields={(saved, requestedName) => (
        <>
          <LabelField
            dimension="workload"
            label="Workload"
            hint="* stands for all others."
            {...getKeyFieldProps("workload", saved?.workload, requestedName)}
          />
          <Field label="Maximum wait, in seconds">
            <Input
              name="seconds"
              type="number"
              min={1}
              step="any"
              required
              defaultValue={saved && saved.max_wait_ms / SECOND}
            />
          </Field>
        </>
      )}
      toBody={(form) => ({
        workload: form.getText("workload"),
        max_wait_ms: (form.getNumber("seconds") ?? 0) * SECOND,
      })}
    />
  );
}
