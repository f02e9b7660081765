"use client";

import { useState } from "react";
import { Input, Select } from "#components/ui/field.tsx";
import { DAY, HOUR, MINUTE, parseDuration, SECOND } from "#lib/util/pure.ts";

/** A unit's name, and how many of the stored unit it is. */
export type UnitScale = readonly [name: string, size: number];

export const TIME_SCALES: UnitScale[] = [
  ["ms", 1],
  ["s", SECOND],
  ["min", MINUTE],
  ["h", HOUR],
  ["d", DAY],
];

/** Rounds to 15 significant digits, so that 7% and 0.07 convert to each other exactly. */
const roundFloatError = (value: number) => Number(value.toPrecision(15));

interface QuantityProps {
  label: string;
  /** `NaN` while the input is not a number. */
  value: number;
  /** Smallest first. With one, it is shown as a word. */
  scales: UnitScale[];
  onChange: (value: number) => void;
}

/** A number in a unit that suits it. The value changes only when it is edited, so showing it loses nothing. */
export function QuantityInput({ label, value, scales, onChange }: QuantityProps) {
  const initialScale = scales.findLast(([, size]) => (value === 0 ? size <= MINUTE : value % size === 0)) ?? scales[0];
  const [size, setSize] = useState(initialScale?.[1] ?? 1);
  const [text, setText] = useState(Number.isNaN(value) ? "" : String(roundFloatError(value / size)));
  const updateValue = (nextText: string, nextSize: number) => {
    setText(nextText);
    setSize(nextSize);
    onChange(nextText.trim() ? roundFloatError(Number(nextText) * nextSize) : Number.NaN);
  };
  return (
    <span className="inline-flex items-center gap-1">
      <Input
        aria-label={label}
        aria-invalid={!Number.isFinite(value)}
        inputMode="decimal"
        className="text-right tabular-nums"
        style={{ width: `calc(${Math.max(3, text.length)}ch + 1.5rem)` }}
        value={text}
        onChange={(event) => updateValue(event.target.value, size)}
      />
      {scales.length > 1 ? (
        <Select
          aria-label={`${label}, unit`}
          value={size}
          onChange={(event) => updateValue(text, Number(event.target.value))}
        >
          {scales.map(([name, unitSize]) => (
            <option key={name} value={unitSize}>
              {name}
            </option>
          ))}
        </Select>
      ) : (
        scales[0]?.[0]
      )}
    </span>
  );
}

export const CountInput = (props: Omit<QuantityProps, "scales">) => <QuantityInput {...props} scales={[]} />;

function serializeDuration(ms: number): string {
  const [name, size] = TIME_SCALES.findLast(([, unitSize]) => ms >= unitSize && ms % unitSize === 0) ?? ["s", SECOND];
  return name === "ms" ? "" : `${ms / size}${name.charAt(0)}`;
}

interface DurationProps {
  label: string;
  value: string;
  /** Offer no seconds. */
  wholeMinutes?: boolean;
  onChange: (duration: string) => void;
}

export function DurationInput({ value, wholeMinutes, onChange, label }: DurationProps) {
  return (
    <QuantityInput
      label={label}
      value={parseDuration(value) ?? Number.NaN}
      scales={TIME_SCALES.slice(wholeMinutes ? 2 : 1)}
      onChange={(ms) => onChange(serializeDuration(ms))}
    />
  );
}
