import { and, eq, ne, sql } from "drizzle-orm";
import type { Executor } from "#db/connect.ts";
import { LOCKS } from "#db/locks.ts";
import { commitments } from "#db/schema/statements.ts";
import { UserError } from "#lib/util/index.ts";
import type { Commitment, CommitmentInput } from "./schemas.ts";

/** Each commitment adds reads to a statement. */
const MAX_COMMITMENTS = 500;

export const listCommitments = (executor: Executor): Promise<Commitment[]> =>
  executor.select().from(commitments).orderBy(commitments.name);

/** `reference` is an id or a name. */
export async function getCommitment(executor: Executor, reference: string): Promise<Commitment> {
  const commitment = (await listCommitments(executor)).find(({ id, name }) => id === reference || name === reference);
  if (!commitment) throw new UserError(`There is no commitment ${JSON.stringify(reference)}.`, "not_found", 404);
  return commitment;
}

/** Creates a commitment, or replaces the one at `reference`. */
export function saveCommitment(executor: Executor, input: CommitmentInput, reference?: string): Promise<Commitment> {
  return executor.transaction(async (tx) => {
    await tx.execute(sql`select pg_advisory_xact_lock(${LOCKS.settings})`);
    const id = reference === undefined ? crypto.randomUUID() : (await getCommitment(tx, reference)).id;
    const isOther = ne(commitments.id, id);
    if ((await tx.$count(commitments, and(isOther, eq(commitments.name, input.name)))) > 0)
      throw new UserError(`name: there is already a commitment named ${JSON.stringify(input.name)}`, "conflict", 409);
    if ((await tx.$count(commitments, isOther)) >= MAX_COMMITMENTS)
      throw new UserError(`There can be at most ${MAX_COMMITMENTS} commitments.`);
    const commitment = { ...input, id };
    await tx.insert(commitments).values(commitment).onConflictDoUpdate({ target: commitments.id, set: commitment });
    return commitment;
  });
}

export async function deleteCommitment(executor: Executor, reference: string): Promise<void> {
  await executor.delete(commitments).where(eq(commitments.id, (await getCommitment(executor, reference)).id));
}
