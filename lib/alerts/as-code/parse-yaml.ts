import { type Document, isMap, isNode, isPair, isScalar, LineCounter, parseAllDocuments, visit } from "yaml";
import { z } from "zod";
import { UserError } from "#lib/util/index.ts";

const MAX_REPORTED_ERRORS = 10;

export interface YamlFormat<Value> {
  selectSchema(value: unknown): z.ZodType<Value>;
  /** Whether a scalar nested under `keys` is a string: YAML would parse a tenant named 007 or 1.10 as a number. */
  isTextField(keys: unknown[]): boolean;
}

export interface ParsedDocument<Value> {
  value: Value;
  /** Returns `file:line` for the node at `path`. */
  formatLocation(path: PropertyKey[]): string;
}

function preserveTextScalars(document: Document, isTextField: (keys: unknown[]) => boolean): void {
  visit(document, {
    Scalar(_, node, path) {
      if (typeof node.value !== "number" && typeof node.value !== "boolean") return;
      const keys = path.flatMap((parent) => (isPair(parent) && isScalar(parent.key) ? [parent.key.value] : []));
      if (isTextField(keys)) node.value = node.source;
    },
  });
}

/** Returns the source offset of the key or item at `path`, or of its nearest existing ancestor. */
function findSourceOffset(document: Document, path: PropertyKey[]): number {
  const parent = document.getIn(path.slice(0, -1), true);
  const pair = isMap(parent) && parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1));
  const node = pair ? pair.key : document.getIn(path, true);
  if (isNode(node) && node.range) return node.range[0];
  return path.length > 0 ? findSourceOffset(document, path.slice(0, -1)) : 0;
}

function convertDocument(document: Document, name: string): unknown {
  try {
    return document.toJS();
  } catch (error) {
    throw new UserError(`${name}: ${(error as Error).message}`);
  }
}

/** Parses and validates the non-empty YAML documents in `fileText`. Errors start with `name` and the line number. */
export function parseYamlDocuments<Value>(
  name: string,
  fileText: string,
  { selectSchema, isTextField }: YamlFormat<Value>,
): ParsedDocument<Value>[] {
  const text = fileText.replace(/\r\n?/g, "\n");
  const lineCounter = new LineCounter();
  const lines = text.split("\n");
  function throwFileErrors(errors: { offset: number; message: string }[]): never {
    const messages = errors.slice(0, MAX_REPORTED_ERRORS).map(({ offset, message }) => {
      const { line } = lineCounter.linePos(offset);
      const source = lines[line - 1] ?? "";
      const bareOperator = /\bop: *(>=?|!=)/.exec(source)?.[1];
      const bareVariable = /[{,] *\w+: *(\$\{\w+(?::-stored)?\})/.exec(source)?.[1];
      if (bareVariable) return `${name}:${line}: YAML needs quotes here: "${bareVariable}"`;
      return `${name}:${line}: ${bareOperator ? `op: YAML needs quotes here: "${bareOperator}"` : message}`;
    });
    throw new UserError([...new Set(messages)].join("\n"));
  }

  return parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false }).flatMap((document) => {
    if (document.errors.length > 0)
      throwFileErrors(document.errors.slice(0, 1).map(({ pos, message }) => ({ offset: pos[0], message })));
    preserveTextScalars(document, isTextField);
    const value = convertDocument(document, name);
    if (value === null) return [];
    const result = selectSchema(value).safeParse(value);
    const formatLocation = (path: PropertyKey[]) =>
      `${name}:${lineCounter.linePos(findSourceOffset(document, path)).line}`;
    if (result.success) return [{ value: result.data, formatLocation }];
    return throwFileErrors(
      result.error.issues.map((issue) => ({
        offset: findSourceOffset(document, [
          ...issue.path,
          ...(issue.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : []),
        ]),
        message: [z.core.toDotPath(issue.path), issue.message].filter(Boolean).join(": "),
      })),
    );
  });
}
