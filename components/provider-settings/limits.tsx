"use client";

import { useLivePools } from "#components/data/use-live-pools.ts";
import { Link } from "#components/ui/link.tsx";
import { NumberField } from "#components/ui/number-field.tsx";
import type { Column } from "#components/ui/table.tsx";
import { RelativeTime } from "#components/ui/time.tsx";
import { buildPoolLink, LIMIT_KINDS } from "#lib/model/index.ts";
import { LIMIT_NAMES } from "#lib/query/pure.ts";
import type { SavedSetting } from "#lib/settings/pure.ts";
import { formatNumber, UNKNOWN } from "#lib/util/pure.ts";
import { getKeyFieldProps, LabelField } from "./fields.tsx";
import { SettingsCard, useSavedSettings } from "./settings-card.tsx";

export function LimitsCard() {
  const saved = useSavedSettings("limits").data?.limits ?? [];
  const pools = useLivePools().data?.pools ?? [];
  const configuredKinds = LIMIT_KINDS.filter((kind) => saved.some((limits) => limits[kind] != null));
  const columns: Column<SavedSetting<"limits">>[] = [
    {
      key: "pool",
      header: "Pool",
      className: "font-medium",
      cell: ({ pool }) => <Link href={buildPoolLink(pool)}>{pool}</Link>,
    },
    ...configuredKinds.map(
      (kind): Column<SavedSetting<"limits">> => ({
        key: kind,
        header: LIMIT_NAMES[kind],
        numeric: true,
        cell(limits) {
          const value = limits[kind];
          const effectiveLimit = pools.find(({ pool }) => pool === limits.pool)?.gauges?.[kind].limit;
          if (value == null) return <span className="text-muted">{UNKNOWN}</span>;
          return (
            <>
              {value.toLocaleString("en-US")}
              {effectiveLimit?.source === "reported" && effectiveLimit.value !== value && (
                <div className="text-muted text-xs">{formatNumber(effectiveLimit.value)} reported</div>
              )}
            </>
          );
        },
      }),
    ),
    {
      key: "set",
      header: "Set",
      numeric: true,
      secondary: true,
      cell: ({ updated_at }) => <RelativeTime value={updated_at} />,
    },
  ];
  return (
    <SettingsCard
      kind="limits"
      title="Limits"
      noun="limits"
      description="A pool's approved quota. It gives headroom where responses report no limit, and shows when a reported one falls short."
      defaultBehavior="Only the limits in response headers are known."
      columns={columns}
      getKey={({ pool }) => ({ pool })}
      renderFields={(limits, requestedName) => (
        <>
          <LabelField
            dimension="pool"
            label="Pool"
            placeholder="gemini/default/gemini-2.5-pro"
            {...getKeyFieldProps("pool", limits?.pool, requestedName)}
          />
          <div className="grid grid-cols-2 gap-3">
            {LIMIT_KINDS.map((kind) => (
              <NumberField key={kind} name={kind} label={LIMIT_NAMES[kind]} value={limits?.[kind]} />
            ))}
          </div>
        </>
      )}
      toBody={(form, limits) => ({
        pool: form.getText("pool"),
        // A blank clears only a value that the form showed.
        ...Object.fromEntries(LIMIT_KINDS.map((kind) => [kind, form.getNumber(kind) ?? (limits && null)])),
      })}
    />
  );
}
