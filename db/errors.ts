/** A failure to start, migrate, back up or restore the database. Its message tells the operator what to do. */
export class DatabaseSetupError extends Error {}
