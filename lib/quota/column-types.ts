import type { OverrideFilter } from "./overrides/match.ts";

declare module "#db/schema/column-types.ts" {
  interface ColumnTypes {
    overrideFilter: OverrideFilter;
  }
}
