"use client";

import { BellOff, Check } from "lucide-react";
import { fetchJson } from "#components/data/api.ts";
import { useAction } from "#components/data/use-api.ts";
import { Button, type ButtonStyleProps } from "#components/ui/button.tsx";
import { FormError } from "#components/ui/field.tsx";
import type { Alert } from "#lib/alerts/index.ts";
import { formatCount } from "#lib/util/pure.ts";
import { SilenceDialog } from "./silence-dialog.tsx";

export function AlertActions({ alert, compact }: { alert: Alert; compact?: boolean }) {
  const acknowledge = useAction((method: "POST" | "DELETE") =>
    fetchJson<{ changed_alerts: number }>(`/api/v1/alerts/${alert.id}/acknowledge`, { method }),
  );
  const otherCount =
    alert.acknowledged && acknowledge.variables === "POST" ? (acknowledge.data?.changed_alerts ?? 1) - 1 : 0;
  const appearance: ButtonStyleProps = compact ? { variant: "ghost", size: "sm" } : {};
  if (alert.state === "resolved") return null;
  return (
    <div className="flex flex-wrap items-center justify-end gap-1.5">
      <FormError error={acknowledge.error} />
      {alert.state !== "pending" && (
        <Button
          {...appearance}
          title={
            alert.acknowledged
              ? `By ${alert.acknowledged.by}`
              : "Stops the repeats of its notification, for every alert in it"
          }
          disabled={alert.acknowledged !== null || acknowledge.isPending}
          onClick={() => acknowledge.mutate("POST")}
        >
          <Check />
          {alert.acknowledged ? "Acknowledged" : "Acknowledge"}
        </Button>
      )}
      {otherCount > 0 && (
        <span role="status" className="text-muted text-xs">
          with {formatCount(otherCount, "other alert")} in its notification
        </span>
      )}
      {alert.acknowledged && (
        <Button
          {...appearance}
          title="Withdraws the acknowledgement"
          disabled={acknowledge.isPending}
          onClick={() => acknowledge.mutate("DELETE")}
        >
          Undo
        </Button>
      )}
      <SilenceDialog
        alert={alert}
        trigger={
          <Button {...appearance}>
            <BellOff />
            Silence
          </Button>
        }
      />
    </div>
  );
}
