/**
 * The domain types of JSON and enumerated columns. `db` imports nothing from `lib`, so each layer of `lib` adds its
 * own entries by module augmentation, in its `column-types.ts`.
 */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be augmented
export interface ColumnTypes {}

/** The type registered under `Name`, or `unknown` if there is none. */
export type ColumnType<Name extends string> = Name extends keyof ColumnTypes ? ColumnTypes[Name] : unknown;
