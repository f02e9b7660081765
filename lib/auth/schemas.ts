import { z } from "zod";
import { customLabelsSchema } from "#lib/model/index.ts";
import { KEY_SCOPES, MIN_PASSWORD_LENGTH, PERMISSIONS, ROLES } from "./principal.ts";

const name = z.string().trim().min(1).max(200);

/** An empty list is rejected as ambiguous: it could mean all tenants or none. */
const tenants = z.array(name).min(1, "name at least one tenant, or leave this out for all").max(1000).nullish();

const keyLabels = customLabelsSchema.describe(
  "Added to each record that the key sends; the record's own take precedence",
);

export const keyChangeSchema = z.strictObject({ labels: keyLabels });

export const newKeySchema = z
  .strictObject({ name, scopes: z.array(z.enum(KEY_SCOPES)).min(1), tenants, labels: keyLabels.optional() })
  .refine((key) => !(key.tenants && key.scopes.includes("admin")), {
    path: ["tenants"],
    message: "a key with the admin scope cannot be restricted to tenants",
  });

export const apiKeySchema = z.object({
  id: z.int(),
  name: z.string(),
  prefix: z.string(),
  scopes: z.array(z.enum(KEY_SCOPES)),
  tenants: z.array(z.string()).nullable(),
  labels: z.record(z.string(), z.string()),
  created_at: z.string(),
  last_used_at: z.string().nullable(),
  revoked_at: z.string().nullable(),
});

export const keyIdSchema = z.coerce.number("a key's id is a number").pipe(z.int32());

const email = z
  .string()
  .trim()
  .toLowerCase()
  .max(254)
  .pipe(z.email({ pattern: z.regexes.unicodeEmail }));
const password = z.string().min(MIN_PASSWORD_LENGTH, `must have at least ${MIN_PASSWORD_LENGTH} characters`).max(128);

export const userAccessSchema = z
  .strictObject({ role: z.enum(ROLES), tenants })
  .refine((user) => !user.tenants || user.role === "viewer", {
    path: ["tenants"],
    message: "only a viewer can be restricted to tenants",
  });
export const invitationSchema = userAccessSchema.safeExtend({ email });
export const credentialsSchema = z.object({ email, password: z.string().max(128) });
export const passwordChangeSchema = z.object({ current_password: z.string().max(128), password });
export const linkRedemptionSchema = z.object({
  token: z.string(),
  email: email.optional().describe("Required for the first admin; any other link identifies its user"),
  password,
});

export const userSchema = z.object({
  id: z.string(),
  email: z.string(),
  role: z.enum(ROLES),
  tenants: z.array(z.string()).nullable(),
  last_login_at: z.string().nullable(),
});

export const oneTimeLinkSchema = z.object({ link: z.string(), expires_at: z.string() });

export const callerSchema = z.object({
  kind: z.enum(["key", "user", "anonymous"]),
  name: z.string(),
  permissions: z.array(z.enum(PERMISSIONS)).readonly(),
  tenants: z.array(z.string()).readonly().nullable(),
});

export const auditEntrySchema = z.object({
  id: z.int(),
  ts: z.string(),
  actor: z.string(),
  action: z.string(),
  object: z.string().nullable().describe('The kind and name of what was changed, such as `key "gateway"`'),
  before: z.record(z.string(), z.unknown()).nullable().describe("null if the object was created"),
  after: z.record(z.string(), z.unknown()).nullable().describe("null if the object was deleted"),
  changes: z.array(z.string()).describe("One line for each field that differs, such as `role: viewer → editor`"),
  details: z.record(z.string(), z.unknown()).describe("The request's parameters and non-secret fields"),
});

export type UserAccess = z.output<typeof userAccessSchema>;
export type Invitation = z.output<typeof invitationSchema>;
export type Credentials = z.output<typeof credentialsSchema>;
export type PasswordChange = z.output<typeof passwordChangeSchema>;
export type LinkRedemption = z.output<typeof linkRedemptionSchema>;
export type User = z.output<typeof userSchema>;
export type OneTimeLink = z.output<typeof oneTimeLinkSchema>;
export type Caller = z.output<typeof callerSchema>;
export type AuditEntry = z.output<typeof auditEntrySchema>;
export type NewKey = z.output<typeof newKeySchema>;
export type ApiKey = z.output<typeof apiKeySchema>;
