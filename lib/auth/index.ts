export {
  type AuditedChange,
  COMMAND_LINE_ACTOR,
  FAILED_LOGIN_ACTION,
  formatActorName,
  formatObjectName,
  listAuditEntries,
  pickAuditedFields,
  recordAudit,
} from "./audit.ts";
export type { OidcSettings } from "./better-auth.ts";
export { createDeviceCookie, readDeviceId } from "./device-cookie.ts";
export { deleteExpiredLogins } from "./expiry.ts";
export { isInstanceSecretLocked, loadInstanceSecret } from "./instance-secret.ts";
export { createKeyChecker } from "./key-checker.ts";
export { createKeyLabelsCache } from "./key-labels.ts";
export { createKey, findKey, getOrCreateFirstRecordKey, listKeys, revokeKey, setKeyLabels } from "./keys.ts";
export { createPasswordLink, createSetupLink, deletePasswordLinks, readLink, redeemLink } from "./links.ts";
export { rateLimitLogin } from "./login-limit.ts";
export { createLoginService } from "./logins.ts";
export { ANONYMOUS_PRINCIPAL, isWithinTenants, type Principal, restrictToTenants } from "./principal.ts";
export * from "./pure.ts";
export {
  type ApiKey,
  type AuditEntry,
  apiKeySchema,
  auditEntrySchema,
  type Caller,
  callerSchema,
  credentialsSchema,
  invitationSchema,
  keyChangeSchema,
  keyIdSchema,
  linkRedemptionSchema,
  newKeySchema,
  type OneTimeLink,
  oneTimeLinkSchema,
  passwordChangeSchema,
  type User,
  userAccessSchema,
  userSchema,
} from "./schemas.ts";
export { generateSecret, hashSecret } from "./secrets.ts";
export { createUser, getUser, listUsers, type QueryExecutor, removeUser, setUserAccess } from "./users.ts";
