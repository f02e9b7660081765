import { eq, sql } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { loginAttempts } from "#db/schema/access.ts";
import { MINUTE, UserError } from "#lib/util/index.ts";

const WINDOW_MS = 5 * MINUTE;

export interface LoginSource {
  email: string;
  address: string;
  /** Identifies a browser that has logged in to this account before. */
  deviceId?: string;
  now: number;
}

/**
 * No limit spans accounts, because many users can share an address. The account-wide limit bounds guessing from many
 * addresses, and does not apply to the account's known browsers, so that it cannot lock their user out.
 */
const buildLoginLimits = ({ email, address, deviceId }: LoginSource) =>
  deviceId
    ? [{ subject: `${email} device ${deviceId}`, maxAttempts: 10 }]
    : [
        { subject: `${email} ${address}`, maxAttempts: 10 },
        { subject: email, maxAttempts: 1000 },
      ];

/** Runs `checkPassword`, or throws 429 after too many failures. Counts first, to include concurrent attempts. */
export async function rateLimitLogin<T>(
  { orm }: Database,
  source: LoginSource,
  checkPassword: () => Promise<T>,
): Promise<T> {
  const { now } = source;
  const limits = buildLoginLimits(source);
  const isExpired = sql`${loginAttempts.expiresAt} <= ${new Date(now).toISOString()}`;
  for (const { subject, maxAttempts } of limits) {
    const [attempts] = await orm
      .insert(loginAttempts)
      .values({ subject, count: 1, expiresAt: new Date(now + WINDOW_MS) })
      .onConflictDoUpdate({
        target: loginAttempts.subject,
        set: {
          count: sql`case when ${isExpired} then 1 else ${loginAttempts.count} + 1 end`,
          expiresAt: sql`case when ${isExpired} then excluded.expires_at else ${loginAttempts.expiresAt} end`,
        },
      })
      .returning();
    if (attempts && attempts.count > maxAttempts) {
      const minutes = Math.ceil((attempts.expiresAt.getTime() - now) / MINUTE);
      throw new UserError(`Too many failed logins. Try again in ${minutes} min.`, "too_many_logins", 429);
    }
  }
  const result = await checkPassword();
  for (const { subject } of limits) {
    await orm
      .update(loginAttempts)
      .set({ count: sql`${loginAttempts.count} - 1` })
      .where(eq(loginAttempts.subject, subject));
  }
  return result;
}
