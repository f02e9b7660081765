import { createHash } from "node:crypto";

/** Identifies a request body or a file by the SHA-256 hash of its decompressed bytes. */
export class ContentDigest {
  private readonly hash = createHash("sha256");

  add(bytes: Uint8Array | string): this {
    this.hash.update(bytes);
    return this;
  }

  toString(): string {
    return this.hash.digest("base64url").slice(0, 20);
  }
}

export const computeDigest = (chunks: readonly Buffer[]) =>
  String(chunks.reduce((digest, chunk) => digest.add(chunk), new ContentDigest()));
