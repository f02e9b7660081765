/** An error whose message is safe to show to the caller, with its API error code and HTTP status. */
export class UserError extends Error {
  readonly code: string;
  readonly status: number;

  constructor(message: string, code = "bad_request", status = 400) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

/** Overload or a database outage: the caller should try again. */
export class UnavailableError extends UserError {
  constructor(message: string) {
    super(message, "unavailable", 503);
  }
}
