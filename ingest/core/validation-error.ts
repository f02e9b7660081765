/** Why one record was rejected. `message` is stored and displayed, so it never quotes free text from the record. */
export class ValidationError {
  readonly message: string;
  readonly field: string | null;

  /** `reason` completes a sentence that begins with the field's name. */
  constructor(field: string | null, reason: string) {
    this.field = field;
    this.message = `${field ?? "The record"} ${reason}`;
  }
}

export const NOT_UTF8 = new ValidationError(null, "is not valid UTF-8 text: save or send it as UTF-8");
export const NOT_AN_OBJECT = new ValidationError(null, "must be a JSON object");
