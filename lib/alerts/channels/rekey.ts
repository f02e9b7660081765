import { eq } from "drizzle-orm";
import { alertChannels } from "#db/schema/alerts.ts";
import type { QueryExecutor } from "#lib/auth/index.ts";
import { decryptSecret, encryptSecret } from "./encryption.ts";

const LOST_SECRETS_ERROR = "Its secrets were not restored. Edit the channel and enter them again.";

/** Re-encrypts every channel's secrets with `newSecret`. Marks and returns the channels that `oldSecret` does not decrypt. */
export async function reencryptChannels(
  tx: QueryExecutor,
  oldSecret: string | undefined,
  newSecret: string,
): Promise<string[]> {
  const lostChannels: string[] = [];
  for (const { id, name, sealedSecrets } of await tx.select().from(alertChannels).orderBy(alertChannels.name)) {
    let change: Partial<typeof alertChannels.$inferInsert> = { error: LOST_SECRETS_ERROR };
    try {
      change = { sealedSecrets: encryptSecret(decryptSecret(sealedSecrets, oldSecret ?? ""), newSecret) };
    } catch {
      lostChannels.push(name);
    }
    await tx.update(alertChannels).set(change).where(eq(alertChannels.id, id));
  }
  return lostChannels;
}
