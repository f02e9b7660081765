import { eq, or, type SQL } from "drizzle-orm";
import type { PgColumn } from "drizzle-orm/pg-core";
import { z } from "zod";

export const isUuid = (text: string) => z.guid().safeParse(text).success;

export const matchIdOrName = (table: { id: PgColumn; name: PgColumn }, reference: string): SQL | undefined =>
  or(eq(table.name, reference), isUuid(reference) ? eq(table.id, reference) : undefined);
