import { randomUUID } from "node:crypto";
import { and, eq, gt, isNull, or } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { accounts, loginLinks, sessions, users } from "#db/schema/access.ts";
import { DAY, UserError } from "#lib/util/index.ts";
import type { LinkRedemption, OneTimeLink } from "./schemas.ts";
import { generateSecret, hashSecret } from "./secrets.ts";
import { createUser, getUser, hasAdmin, type QueryExecutor, runWithUsersLock } from "./users.ts";

const LINK_TTL_MS = 7 * DAY;

async function storeLink(tx: QueryExecutor, userId: string | null, baseUrl: string, now: number): Promise<OneTimeLink> {
  const token = generateSecret();
  const expiresAt = new Date(now + LINK_TTL_MS);
  await tx.insert(loginLinks).values({ hash: hashSecret(token), userId, expiresAt });
  return { link: `${baseUrl}/setup?token=${token}`, expires_at: expiresAt.toISOString() };
}

/** Returns a link that creates the first admin, or `null` if an admin exists. Each replica may create its own. */
export async function createSetupLink({ orm }: Database, baseUrl: string, now: number): Promise<OneTimeLink | null> {
  return (await hasAdmin(orm)) ? null : storeLink(orm, null, baseUrl, now);
}

/** A link that lets a user set a password. It replaces their earlier links. */
export function createPasswordLink(db: Database, email: string, baseUrl: string, now: number): Promise<OneTimeLink> {
  return runWithUsersLock(db, async (tx) => {
    const { id } = await getUser(tx, email);
    await tx.delete(loginLinks).where(eq(loginLinks.userId, id));
    return storeLink(tx, id, baseUrl, now);
  });
}

/** Invalidates the links of the user `email`, which would otherwise undo a password change. */
export async function deletePasswordLinks({ orm }: Database, email: string): Promise<void> {
  await orm.delete(loginLinks).where(eq(loginLinks.userId, (await getUser(orm, email)).id));
}

/** Returns the user that `token` belongs to, or `null` for a first-admin link. Throws 410 if it is invalid. */
export async function readLink(
  tx: QueryExecutor,
  token: string,
  now: number,
): Promise<{ id: string; email: string } | null> {
  const [link] = await tx
    .select({ user: { id: users.id, email: users.email } })
    .from(loginLinks)
    .leftJoin(users, eq(users.id, loginLinks.userId))
    .where(and(eq(loginLinks.hash, hashSecret(token)), gt(loginLinks.expiresAt, new Date(now))));
  if (!link || (!link.user && (await hasAdmin(tx)))) {
    throw new UserError("This link has expired or has been used. Ask an admin for a new one.", "link_expired", 410);
  }
  return link.user;
}

/** Consumes a link: sets the password and deletes the user's sessions. Returns the user's email. */
export async function redeemLink(
  db: Database,
  { token, email, password }: LinkRedemption,
  now: number,
): Promise<string> {
  // Password hashing is deliberately slow, so validate `token` first.
  await readLink(db.orm, token, now);
  const hash = await (await import("better-auth/crypto")).hashPassword(password);
  return runWithUsersLock(db, async (tx) => {
    const user = (await readLink(tx, token, now)) ?? (await createFirstAdmin(tx, email, now));
    const credential = { userId: user.id, accountId: user.id, providerId: "credential" };
    await tx.delete(loginLinks).where(or(eq(loginLinks.userId, user.id), eq(loginLinks.hash, hashSecret(token))));
    await tx.delete(sessions).where(eq(sessions.userId, user.id));
    await tx.delete(accounts).where(and(eq(accounts.userId, user.id), eq(accounts.providerId, credential.providerId)));
    await tx.insert(accounts).values({ ...credential, id: randomUUID(), password: hash });
    return user.email;
  });
}

async function createFirstAdmin(tx: QueryExecutor, email: string | undefined, now: number) {
  if (!email) throw new UserError("email: the first admin needs an email address");
  const user = await createUser(tx, { email, role: "admin" });
  await tx
    .update(users)
    .set({ lastLoginAt: new Date(now) })
    .where(eq(users.id, user.id));
  await tx.delete(loginLinks).where(isNull(loginLinks.userId));
  return user;
}
