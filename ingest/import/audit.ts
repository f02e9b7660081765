import { formatObjectName, recordAudit } from "#lib/auth/index.ts";
import type { ImportResponse } from "#lib/sources/index.ts";

/** Adds the import of the file `name` to the audit log, unless it stored nothing. */
export async function recordImport(
  services: Parameters<typeof recordAudit>[0],
  actor: string,
  name: string | undefined,
  { id, format, accepted, duplicates, rejected, from, to, replaced }: ImportResponse,
): Promise<void> {
  if (id === null) return;
  const after = { id, format, accepted, duplicates, rejected, from, to, ...(replaced.length > 0 && { replaced }) };
  await recordAudit(
    services,
    { actor, action: "Import a file", object: formatObjectName("import", name ?? id), after },
    Date.now(),
  );
}
