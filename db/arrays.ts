// The cast from text is not immutable, so a filter parses it again for each row unless it is in a subquery:
// `id = any((select $1::text::int8[])::int8[])`.

/** Formats integers as one array parameter, to be cast `::text::int8[]`. Faster than the driver's serializer or `join`. */
export const formatIntegerArray = (numbers: readonly number[]) => `{${JSON.stringify(numbers).slice(1, -1)}}`;

/** Formats strings as one array parameter, to be cast `::text::text[]`. They must not contain NUL. */
export const formatTextArray = (values: readonly string[]) =>
  `{${values.map((value) => `"${value.replace(/["\\]/g, "\\$&")}"`).join(",")}}`;
