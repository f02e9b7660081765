"use client";

import { useDimensionValues } from "#components/controls/value-list.tsx";
import { type FieldProps, SuggestField } from "#components/ui/suggest-field.tsx";
import { formatDimension } from "#components/view/dimensions.ts";
import { createTrailingRange } from "#components/view/range.ts";
import { useNow } from "#components/view/use-now.ts";
import type { Dimension } from "#lib/model/index.ts";
import { DAY, MINUTE } from "#lib/util/pure.ts";

export const useLastWeek = () => createTrailingRange(7 * DAY, useNow(MINUTE), "UTC");

/** Suggests the values that a label had this week. */
export function LabelField({ dimension, ...field }: FieldProps & { dimension: Dimension }) {
  const { values } = useDimensionValues(useLastWeek(), dimension, {}, "", !field.readOnly);
  return <SuggestField options={values.filter((value) => value !== null)} {...field} />;
}

/** Props for a field in a setting's key: required, and read-only once `saved` is defined. */
export const getKeyFieldProps = (name: string, saved: string | null | undefined, requestedName?: string) => ({
  name,
  required: true,
  readOnly: saved !== undefined,
  defaultValue: saved ?? requestedName,
});

/** An optional label in a setting's key. Left blank, the setting applies to any value of `dimension`. */
export function OptionalKeyField({
  dimension,
  saved,
  hint,
}: {
  dimension: Dimension;
  saved: string | null | undefined;
  hint?: string;
}) {
  return (
    <LabelField
      dimension={dimension}
      label={formatDimension(dimension)}
      hint={hint}
      placeholder="Any"
      {...getKeyFieldProps(dimension, saved)}
      required={false}
    />
  );
}
