import type { Sql } from "postgres";
import { DatabaseSetupError } from "./errors.ts";

interface Privileges {
  role: string;
  database: string;
  schema: string;
  canUseSchema: boolean;
  canCreateSchemas: boolean;
}

/**
 * Throws the statements that grant what the role lacks. It always needs CREATE in its schema, for each day's
 * partition, and needs it in the database if `createsSchemas` is set.
 */
export async function checkPrivileges(sql: Sql, createsSchemas: boolean): Promise<void> {
  const [privileges] = await sql<Privileges[]>`
    select quote_ident(current_user) as role, quote_ident(current_database()) as database,
      quote_ident(coalesce(current_schema(), 'public')) as schema,
      coalesce(has_schema_privilege(current_schema(), 'create'), false) as "canUseSchema",
      has_database_privilege(current_database(), 'create') as "canCreateSchemas"`;
  const { role, database, schema, canUseSchema, canCreateSchemas } = privileges as Privileges;
  const grants = [
    ...(canUseSchema ? [] : [`  GRANT USAGE, CREATE ON SCHEMA ${schema} TO ${role};`]),
    ...(canCreateSchemas || !createsSchemas ? [] : [`  GRANT CREATE ON DATABASE ${database} TO ${role};`]),
  ];
  if (grants.length === 0) return;
  throw new DatabaseSetupError(
    `The role ${role} cannot create Loadline's tables and views. Connect to the database ${database} as its owner, ` +
      `and run:\n\n${grants.join("\n")}`,
  );
}
