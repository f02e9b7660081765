import { drizzleAdapter } from "better-auth/adapters/drizzle";
import { betterAuth } from "better-auth/minimal";
import { genericOAuth } from "better-auth/plugins/generic-oauth";
import { eq } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { accounts, sessions, users, verifications } from "#db/schema/access.ts";
import { DAY, type Logger, SECOND } from "#lib/util/index.ts";
import { recordAudit } from "./audit.ts";
import { MIN_PASSWORD_LENGTH } from "./principal.ts";

export interface OidcSettings {
  issuer: string;
  clientId: string;
  clientSecret?: string;
  /** Accept an email that the provider does not mark as verified. */
  trustEmail: boolean;
}

export interface AuthSettings {
  db: Database;
  log: Logger;
  secret: string;
  url: string;
  oidc?: OidcSettings;
}

function createOidcPlugin({ issuer, clientId, clientSecret }: OidcSettings) {
  const discoveryUrl = `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
  return genericOAuth({
    config: [
      {
        providerId: "oidc",
        discoveryUrl,
        clientId,
        clientSecret,
        // The one method that OAuth requires of every provider.
        authentication: clientSecret ? "basic" : undefined,
        scopes: ["openid", "email"],
        requireIdTokenVerification: true,
        disableSignUp: true,
      },
    ],
  });
}

/** better-auth as a library. Its own endpoints are not mounted: Loadline's routes call the few that they need. */
export function createAuth(settings: AuthSettings) {
  const { db, log, secret, url, oidc } = settings;
  const schema = { user: users, session: sessions, account: accounts, verification: verifications };
  const stripTokens = async <Account>(account: Account) => ({
    data: { ...account, accessToken: null, refreshToken: null, idToken: null },
  });

  async function recordLogin({ userId }: { userId: string }) {
    const [user] = await db.orm.update(users).set({ lastLoginAt: new Date() }).where(eq(users.id, userId)).returning();
    const details = { method: oidc ? "single sign-on" : "password" };
    await recordAudit(settings, { actor: user?.email ?? userId, action: "Log in", details }, Date.now());
  }

  return betterAuth({
    baseURL: url,
    secret,
    database: drizzleAdapter(db.orm, { provider: "pg", schema }),
    emailAndPassword: { enabled: true, disableSignUp: true, minPasswordLength: MIN_PASSWORD_LENGTH },
    user: {
      additionalFields: {
        role: { type: ["admin", "editor", "viewer"], input: false },
        tenants: { type: "string[]", required: false, input: false },
      },
    },
    // Checking a session writes nothing, so the dashboard still opens when the disk is full.
    session: { expiresIn: (30 * DAY) / SECOND, disableSessionRefresh: true },
    account: { updateAccountOnSignIn: false, accountLinking: { trustedProviders: oidc?.trustEmail ? ["oidc"] : [] } },
    plugins: oidc ? [createOidcPlugin(oidc)] : [],
    databaseHooks: { session: { create: { after: recordLogin } }, account: { create: { before: stripTokens } } },
    advanced: { cookiePrefix: "loadline", useSecureCookies: url.startsWith("https:") },
    onAPIError: { errorURL: "/login" },
    rateLimit: { enabled: false },
    telemetry: { enabled: false },
    logger: { level: "error", log: (_level, message, err) => log.warn({ err }, String(message)) },
  });
}
