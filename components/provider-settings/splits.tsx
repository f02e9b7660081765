"use client";

import { useCurrentUser } from "#components/access/use-current-user.ts";
import { fetchJson } from "#components/data/api.ts";
import { useLivePools } from "#components/data/use-live-pools.ts";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { Link } from "#components/ui/link.tsx";
import { buildPoolLink } from "#lib/model/index.ts";
import { getKeyFieldProps, LabelField } from "./fields.tsx";
import { SettingsCard } from "./settings-card.tsx";

function SharingPools() {
  const pools = (useLivePools().data?.pools ?? []).filter(({ shared_with }) => shared_with?.length);
  const editable = useCurrentUser().hasPermission("edit");
  if (pools.length === 0) return null;
  return (
    <ul aria-label="Pools that share a quota" className="space-y-1 px-4 pb-3">
      {pools.map(({ pool, shared_with = [] }) => (
        <li key={pool} className="flex items-center justify-between gap-3">
          <span className="min-w-0 wrap-anywhere">
            <Link href={buildPoolLink(pool)}>{pool}</Link>{" "}
            <span className="text-muted">shares a quota with {shared_with.join(", ")}</span>
          </span>
          {editable && (
            <ConfirmButton
              label="Split"
              variant="secondary"
              title={`Split ${pool}?`}
              action={() => fetchJson("/api/v1/splits", { body: { pool } })}
            >
              Its headroom will count only its own traffic and limits. You can undo this.
            </ConfirmButton>
          )}
        </li>
      ))}
    </ul>
  );
}

export function SplitsCard() {
  return (
    <SettingsCard
      kind="splits"
      title="Pool splits"
      noun="split"
      description="Gives a pool headroom of its own, although its provider documents a quota that it shares with other models."
      defaultBehavior="Pools that share a documented quota count each other's traffic in their headroom."
      columns={[{ key: "pool", header: "Pool", className: "font-medium", cell: ({ pool }) => pool }]}
      getKey={({ pool }) => ({ pool })}
      renderFields={(split, requestedName) => (
        <LabelField dimension="pool" label="Pool" {...getKeyFieldProps("pool", split?.pool, requestedName)} />
      )}
      toBody={(form) => ({ pool: form.getText("pool") })}
    >
      <SharingPools />
    </SettingsCard>
  );
}
