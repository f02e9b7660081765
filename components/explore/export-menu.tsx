"use client";

import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useState } from "react";
import { downloadFile } from "#components/data/download.ts";
import { buildQueryBody, type MetricsQuery } from "#components/data/use-metrics.ts";
import { Button } from "#components/ui/button.tsx";
import { FormError } from "#components/ui/field.tsx";
import { MenuItem, Popover } from "#components/ui/popover.tsx";
import { formatLocalTime } from "#components/view/local-time.ts";
import type { PageRange } from "#components/view/range.ts";

const downloadCsv = (body: ReturnType<typeof buildQueryBody>) =>
  downloadFile("/api/v1/query/csv", body, `loadline-${formatLocalTime(body.from, body.timezone).slice(0, 10)}.csv`);

/** Exports every group, not only those on screen. */
export function ExportMenu({ range, query }: { range: PageRange; query: MetricsQuery }) {
  const [open, setOpen] = useState(false);
  const { mutate, error, isPending } = useMutation({ mutationFn: downloadCsv, onSuccess: () => setOpen(false) });
  const trigger = (
    <Button>
      <Download />
      Export CSV
    </Button>
  );
  return (
    <Popover label="Export CSV" trigger={trigger} open={open} onOpenChange={setOpen} align="end" className="w-60 p-1">
      <MenuItem disabled={isPending} onClick={() => mutate(buildQueryBody(range, query))}>
        Totals for the range
      </MenuItem>
      <MenuItem disabled={isPending} onClick={() => mutate(buildQueryBody(range, { ...query, step: range.step }))}>
        A row for every {range.step}
      </MenuItem>
      <div className="px-2">
        <FormError error={error} />
      </div>
    </Popover>
  );
}
