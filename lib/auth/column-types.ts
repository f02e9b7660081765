import type { KeyScope, Role } from "./principal.ts";

declare module "#db/schema/column-types.ts" {
  interface ColumnTypes {
    keyScopes: KeyScope[];
    userRole: Role;
  }
}
