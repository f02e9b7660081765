import type { FormatName } from "./types.ts";

declare module "#db/schema/column-types.ts" {
  interface ColumnTypes {
    formatName: FormatName;
  }
}
