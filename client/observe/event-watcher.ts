import { asObject, parseObject } from "../call/json.ts";
import { asBuffer } from "../call/wire.ts";
import { mergeResponseFields, type ResponseFields, readResponseFields } from "./response-fields.ts";

// Model output is inside JSON strings, where quotes are escaped, so it cannot match these.
const USAGE_OR_ERROR = /"(usage|usageMetadata|error)":\s*[{"]|"(error|response\.failed)"\s*[,}]/;
const OUTPUT = /"(delta|text|candidates)":\s*(\[|"[^"]|\{(?!"format"))/;
const LAST_EVENT = /^data: ?\[DONE\]|"(message_stop|response\.(completed|incomplete))"|"finish_?[rR]eason":\s*"/;
const RELEVANT_LINE = new RegExp(`${USAGE_OR_ERROR.source}|${LAST_EVENT.source}`, "gm");

/** Follows a stream of server-sent events for its usage and errors. Only the few events that hold them are parsed. */
export class EventWatcher {
  fields: ResponseFields | undefined;
  /** The error event, as JSON text. */
  error: string | undefined;
  outputBegan = false;
  complete = false;
  /** Latin-1, so that a character split between chunks keeps its bytes. */
  private partialLine = "";
  private readonly hideUsage: boolean;

  /** `hideUsage` removes the usage-only chunk, which a caller that did not ask for it may not expect. */
  constructor(hideUsage: boolean) {
    this.hideUsage = hideUsage;
  }

  /** Returns the bytes to pass on. */
  write(chunk: Uint8Array): Uint8Array {
    const latest = asBuffer(chunk).toString("latin1");
    const text = this.partialLine + latest;
    const lastBreak = latest.lastIndexOf("\n");
    const end = lastBreak < 0 ? 0 : this.partialLine.length + lastBreak + 1;
    this.partialLine = text.slice(end);
    let retained = "";
    let retainedEnd = 0;
    for (let start = this.findNextLine(text, 0, end); start < end;) {
      const next = text.indexOf("\n", start) + 1;
      if (!this.parseLine(text.slice(start, next))) {
        retained += text.slice(retainedEnd, start);
        retainedEnd = next;
      }
      start = this.findNextLine(text, next, end);
    }
    const unchanged = retainedEnd === 0 && end === text.length && end === chunk.length;
    return unchanged || !this.hideUsage ? chunk : Buffer.from(retained + text.slice(retainedEnd, end), "latin1");
  }

  /** Returns the bytes still held back, if any. */
  end(): Uint8Array | undefined {
    const line = this.partialLine;
    this.partialLine = "";
    return line && this.parseLine(line) && this.hideUsage ? Buffer.from(line, "latin1") : undefined;
  }

  /** Where the next line to read starts. Once output has begun, one search passes over all the plain output. */
  private findNextLine(text: string, from: number, end: number): number {
    if (!this.outputBegan || from >= end) return from;
    RELEVANT_LINE.lastIndex = from;
    const match = RELEVANT_LINE.exec(text);
    return match ? text.lastIndexOf("\n", match.index) + 1 : end;
  }

  /** Returns whether the caller should see the line. */
  private parseLine(line: string): boolean {
    if (!line.startsWith("data:")) return true;
    this.complete ||= LAST_EVENT.test(line);
    const text = USAGE_OR_ERROR.test(line) ? Buffer.from(line.slice("data:".length), "latin1").toString() : undefined;
    const event = text === undefined ? undefined : parseObject(text);
    const response = asObject(event?.response);
    if (event?.error || event?.type === "error") this.error = text;
    else if (event?.type === "response.failed") {
      // Azure leaves this error null and explains in the next event.
      this.error ??= JSON.stringify({ error: response?.error ?? { code: "response.failed" } });
    } else this.outputBegan ||= OUTPUT.test(line);

    const carrier = response ?? asObject(event?.message ?? event?.interaction ?? event?.x_groq);
    const fields = event && (readResponseFields(event) ?? (carrier && readResponseFields(carrier)));
    if (!fields) return true;
    this.fields = mergeResponseFields(this.fields, fields);
    return !(this.hideUsage && Array.isArray(event.choices) && event.choices.length === 0);
  }
}
