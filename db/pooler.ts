import postgres, { type Sql } from "postgres";

/** The driver's own URL parameter. It travels with `Database.url`, so that every further pool inherits it. */
const PREPARE_PARAMETER = "prepare";
/** Hints that managed services put in a pooled URL. The driver would send them as startup parameters. */
const POOLER_HINTS = ["pgbouncer", "supa"];

function editParameters(url: string, edit: (parameters: URLSearchParams) => void): string {
  const address = new URL(url);
  edit(address.searchParams);
  // libpq does not read `+` as a space.
  address.search = address.search.replaceAll("+", "%20");
  return address.href;
}

export const isPooledUrl = (url: string) => URL.parse(url)?.searchParams.get(PREPARE_PARAMETER) === "false";

/** Returns `url` without the parameters that only the driver or a managed service understands. */
export const toLibpqUrl = (url: string) =>
  editParameters(url, (parameters) => {
    for (const name of [PREPARE_PARAMETER, ...POOLER_HINTS]) parameters.delete(name);
  });

/**
 * Connects once and returns `url`, marked for `isPooledUrl` if it leads through a pooler. A pooler makes up the
 * process id that it reports at startup, so that id differs from the backend's own.
 */
export async function detectPooler(url: string): Promise<string> {
  const plainUrl = toLibpqUrl(url);
  const probe = postgres(plainUrl, { max: 1, prepare: false, connect_timeout: 5, query_timeout: 15 });
  try {
    const rows = await probe<{ pid: number }[]>`select pg_backend_pid() as pid`;
    if (rows[0]?.pid === rows.state.pid && !isPooledUrl(url)) return plainUrl;
    return editParameters(plainUrl, (parameters) => parameters.set(PREPARE_PARAMETER, "false"));
  } finally {
    await probe.end({ timeout: 1 });
  }
}

/** Other clients can hide a change of session from one probe, but hardly from this many. */
const SESSION_PROBE_COUNT = 20;

/** Whether the pooler behind `sql` shares sessions between connections, as PgBouncer does in transaction mode. */
export async function isTransactionPooler(sql: Sql): Promise<boolean> {
  using connection = await sql.reserve();
  const readPid = async (client: Pick<Sql, "unsafe">) =>
    (await client.unsafe("select pg_backend_pid() as pid"))[0]?.pid;
  const pid = await readPid(connection);
  for (let probe = 0; probe < SESSION_PROBE_COUNT; probe++) {
    if (await sql.begin(async (tx) => (await readPid(tx)) === pid || (await readPid(connection)) !== pid)) return true;
  }
  return false;
}
