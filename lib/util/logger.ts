import { DrizzleQueryError } from "drizzle-orm";
import pino, { type Logger } from "pino";

export type { Logger };

/** A failed query carries its parameters, which may be secrets or users' records, so only the cause is logged. */
function serializeError(error: unknown): unknown {
  if (error instanceof DrizzleQueryError) return serializeError(error.cause);
  if (!(error instanceof Error)) return error;
  return { message: error.message, code: "code" in error ? error.code : undefined, stack: error.stack };
}

/** JSON lines on stderr, which leaves stdout to a command's own output. Pass errors as `{ err }`. */
export function createLogger(level: string): Logger {
  return pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: serializeError },
    },
    pino.destination({ dest: 2, sync: true }),
  );
}
