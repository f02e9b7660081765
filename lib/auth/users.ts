import { randomUUID } from "node:crypto";
import { and, eq, isNotNull, sql } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { LOCKS } from "#db/locks.ts";
import { users } from "#db/schema/access.ts";
import { UserError } from "#lib/util/index.ts";
import type { Invitation, User, UserAccess } from "./schemas.ts";

/** The database, or a transaction on it. */
export type QueryExecutor = Pick<Database["orm"], "select" | "insert" | "update" | "delete">;

const matchEmail = (email: string) => eq(users.email, email.trim().toLowerCase());

function serializeUser(row: typeof users.$inferSelect | undefined): User {
  if (!row) throw new UserError("There is no such user.", "not_found", 404);
  const { id, email, role, tenants } = row;
  return { id, email, role, tenants, last_login_at: row.lastLoginAt?.toISOString() ?? null };
}

/** Runs `change` in a transaction under an advisory lock, so concurrent changes cannot remove every admin. */
export function runWithUsersLock<T>({ orm }: Database, change: (tx: QueryExecutor) => Promise<T>): Promise<T> {
  return orm.transaction(async (tx) => {
    await tx.execute(sql`select pg_advisory_xact_lock(${LOCKS.users})`);
    return change(tx);
  });
}

/** Whether an admin exists who has logged in at least once. */
export async function hasAdmin(tx: QueryExecutor): Promise<boolean> {
  const active = and(eq(users.role, "admin"), isNotNull(users.lastLoginAt));
  return (await tx.select({ id: users.id }).from(users).where(active).limit(1)).length > 0;
}

function runWithLastAdminCheck<T>(db: Database, change: (tx: QueryExecutor) => Promise<T>): Promise<T> {
  return runWithUsersLock(db, async (tx) => {
    const hadAdmin = await hasAdmin(tx);
    const result = await change(tx);
    if (hadAdmin && !(await hasAdmin(tx))) {
      throw new UserError("This is the last admin. Make someone else an admin first.", "conflict", 409);
    }
    return result;
  });
}

export async function listUsers({ orm }: Database): Promise<User[]> {
  return (await orm.select().from(users).orderBy(users.email)).map(serializeUser);
}

export async function getUser(tx: QueryExecutor, email: string): Promise<User> {
  return serializeUser((await tx.select().from(users).where(matchEmail(email)))[0]);
}

/** The new user can log in with single sign-on immediately, or set a password with a one-time link. */
export async function createUser(tx: QueryExecutor, { email, role, tenants }: Invitation): Promise<User> {
  const [row] = await tx
    .insert(users)
    .values({ id: randomUUID(), name: email, email, role, tenants })
    .onConflictDoNothing()
    .returning();
  if (!row) throw new UserError(`${email} is already a user.`, "conflict", 409);
  return serializeUser(row);
}

export function setUserAccess(db: Database, email: string, { role, tenants = null }: UserAccess): Promise<User> {
  return runWithLastAdminCheck(db, async (tx) => {
    return serializeUser((await tx.update(users).set({ role, tenants }).where(matchEmail(email)).returning())[0]);
  });
}

/** The delete cascades to the user's sessions, password and links. */
export function removeUser(db: Database, email: string): Promise<User> {
  return runWithLastAdminCheck(db, async (tx) =>
    serializeUser((await tx.delete(users).where(matchEmail(email)).returning())[0]),
  );
}
