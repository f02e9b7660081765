"use client";

import { fetchJson } from "#components/data/api.ts";
import { useAction } from "#components/data/use-api.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Button } from "#components/ui/button.tsx";
import { FormError } from "#components/ui/field.tsx";
import { MenuItem, Popover } from "#components/ui/popover.tsx";
import type { StoredChannel } from "#lib/alerts/index.ts";
import { SEVERITIES } from "#lib/alerts/pure.ts";
import type { Versioned } from "#lib/util/index.ts";
import { formatCount } from "#lib/util/pure.ts";
import { ChannelDialog } from "./channels/channel-dialog.tsx";
import { useAlertAccess, useChannels, useRules } from "./use-alerting.ts";

type Receiver = Versioned<Exclude<StoredChannel, { type: "heartbeat" }>>;

/** Warns when enabled rules have no channel to notify, and offers the fix. */
export function UnroutedNotice() {
  const { canEdit } = useAlertAccess();
  const enabled = useRules().data?.rules.filter((rule) => rule.enabled) ?? [];
  const channels = useChannels().data?.channels;
  const unroutedRules = enabled.filter(({ receivers }) => receivers.length === 0);
  const uncovered = SEVERITIES.filter((severity) =>
    unroutedRules.some((rule) => rule.severity === severity && !rule.channels.length),
  );
  const disabledChannels = [...new Set(unroutedRules.flatMap((rule) => rule.channels))];
  const assignDefaults = useAction((channel: Receiver) =>
    fetchJson(`/api/v1/channels/${channel.id}`, {
      method: "PUT",
      body: { ...channel, default_for: [...channel.default_for, ...uncovered] },
    }),
  );
  const receivers =
    channels?.filter(
      (channel): channel is Receiver => channel.enabled && channel.type !== "heartbeat" && !channel.filter?.length,
    ) ?? [];
  const subject =
    unroutedRules.length === enabled.length
      ? "any rule's alerts"
      : `the alerts of ${formatCount(unroutedRules.length, "rule")}`;

  // The dialog must outlive the notice: saving a channel ends the notice, and the dialog still has a secret to show.
  return (
    <ChannelDialog>
      {(create) =>
        channels &&
        unroutedRules.length > 0 && (
          <Notice tone="warn">
            <p>
              <strong className="font-semibold">No channel would receive {subject}.</strong> They would show here, and
              no notification would be sent.
              {channels.length > 0 &&
                uncovered.length > 0 &&
                ` No channel is the default for ${uncovered.join(" or ")}.`}
              {disabledChannels.length > 0 &&
                ` Turn on ${disabledChannels.join(" and ")}, or name other channels in the rules.`}
              {!canEdit && " An editor or admin can fix this."}
            </p>
            {canEdit && uncovered.length > 0 && (
              <div className="mt-2 mb-1 flex flex-wrap items-center gap-1.5">
                <Button size="sm" onClick={create}>
                  Add a channel
                </Button>
                {receivers.length > 0 && (
                  <Popover label="Channels" className="w-64 p-1" trigger={<Button size="sm">Send them to…</Button>}>
                    {receivers.map((channel) => (
                      <MenuItem key={channel.id} onClick={() => assignDefaults.mutate(channel)}>
                        {channel.name}
                      </MenuItem>
                    ))}
                  </Popover>
                )}
                <FormError error={assignDefaults.error} />
              </div>
            )}
          </Notice>
        )
      }
    </ChannelDialog>
  );
}
