/** SQLSTATEs for a lost connection, exhausted resources, a shutdown, I/O errors, a standby and an idle session. */
const SERVER_OUTAGE = /^(08...|53...|57P0.|58...|25006|25P03)$/;
const CLIENT_OUTAGE =
  /^(CONNECTION_\w+|CONNECT_TIMEOUT|QUEUE_TIMEOUT|QUERY_TIMEOUT|CANCEL_UNANSWERED|ECONN\w+|EPIPE|ETIMEDOUT|E(HOST|NET)UNREACH|ENOTFOUND|EAI_AGAIN)$/;

/** Whether a query failed because the database is unreachable or out of resources, so that a retry may succeed. */
export function isDatabaseOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const code = "code" in error ? String(error.code) : "";
  return SERVER_OUTAGE.test(code) || CLIENT_OUTAGE.test(code) || isDatabaseOutage(error.cause);
}

/** SQLSTATEs for an invalid value, a violated constraint, an exceeded size limit and an exception raised by a trigger. */
const DATA_ERROR = /^(22...|23...|54000|P0001)$/;

/** Whether a write failed because of the values written, so that no retry can succeed. */
export function isDataError(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return (
    error instanceof RangeError ||
    DATA_ERROR.test("code" in error ? String(error.code) : "") ||
    isDataError(error.cause)
  );
}
