/** An editable API object with its optimistic concurrency token. */
export type Versioned<Resource> = Resource & { version: string };
