// The part of this layer that the pages and the client bundle: it needs no database and no server-only library.

export { MIN_PASSWORD_LENGTH, type Permission, ROLES, type Role } from "./principal.ts";
export { sanitizeReturnPath } from "./return-path.ts";
