"use client";

import { Clock, ZoomOut } from "lucide-react";
import { type FormEvent, useState } from "react";
import { Button } from "#components/ui/button.tsx";
import { Field, FormError, Input } from "#components/ui/field.tsx";
import { MenuItem, Popover } from "#components/ui/popover.tsx";
import { formatLocalTime, parseLocalTime } from "#components/view/local-time.ts";
import { describeRelativeRange, type PageRange } from "#components/view/range.ts";
import { useRange } from "#components/view/use-range.ts";
import { CALENDAR_RANGES } from "#lib/query/pure.ts";
import { formatZone } from "#lib/util/pure.ts";

export const RANGE_PRESETS = [
  "15m",
  "1h",
  "3h",
  "6h",
  "24h",
  "3d",
  "7d",
  "30d",
  "90d",
  ...Object.keys(CALENDAR_RANGES),
];

export function RangePicker({ fallback }: { fallback?: string }) {
  const { range, relative, label, showLast, zoom } = useRange(fallback);
  const [open, setOpen] = useState(false);
  const halfDurationMs = (range.to - range.from) / 2;

  return (
    <div className="flex gap-1.5">
      <Popover
        label="Time range"
        open={open}
        onOpenChange={setOpen}
        align="end"
        className="flex divide-x"
        trigger={
          <Button>
            <Clock />
            {label}
            <span className="font-normal text-muted">{formatZone(range.to, range.timeZone)}</span>
          </Button>
        }
      >
        <div className="shrink-0 p-1">
          {RANGE_PRESETS.map((preset) => (
            <MenuItem
              key={preset}
              selected={preset === relative}
              onClick={() => {
                showLast(preset);
                setOpen(false);
              }}
            >
              {describeRelativeRange(preset)}
            </MenuItem>
          ))}
        </div>
        <FixedRangeForm
          range={range}
          onApply={(from, to) => {
            zoom(from, to);
            setOpen(false);
          }}
        />
      </Popover>
      {!relative && (
        <Button
          aria-label="Zoom out"
          onClick={() =>
            zoom(range.from - halfDurationMs, Math.max(range.to, Math.min(range.to + halfDurationMs, Date.now())))
          }
        >
          <ZoomOut />
        </Button>
      )}
    </div>
  );
}

function FixedRangeForm({ range, onApply }: { range: PageRange; onApply: (from: number, to: number) => void }) {
  const [error, setError] = useState<string | null>(null);
  const { timeZone } = range;
  const handleSubmit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const [from = 0, to = 0] = ["from", "to"].map((name) => parseLocalTime(String(form.get(name)), timeZone));
    if (from < to) onApply(from, to);
    else setError("The end must come after the start.");
  };

  return (
    <form onSubmit={handleSubmit} className="grid w-56 min-w-0 content-start gap-3 p-3">
      <Field label="From">
        <Input type="datetime-local" name="from" required defaultValue={formatLocalTime(range.from, timeZone)} />
      </Field>
      <Field label="To" hint={`Times are in ${timeZone}.`}>
        <Input type="datetime-local" name="to" required defaultValue={formatLocalTime(range.to, timeZone)} />
      </Field>
      <FormError error={error} />
      <Button type="submit" variant="primary">
        Apply
      </Button>
    </form>
  );
}
