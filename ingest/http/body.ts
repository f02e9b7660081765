import type { IncomingMessage } from "node:http";
import { createGunzip, createZstdDecompress } from "node:zlib";
import { formatCommand, SECOND, UserError } from "#lib/util/index.ts";
import { MAX_BODY_BYTES, MEBIBYTE } from "../core/limits.ts";
import { createOverloadError, WeightedSemaphore } from "./semaphore.ts";

/** Estimated memory overhead of a request and of a chunk. */
const REQUEST_OVERHEAD_BYTES = 16_384;
const CHUNK_OVERHEAD_BYTES = 256;

export interface BodyLimits {
  /** For all bodies in flight together. */
  totalBytes: number;
  /** An upload is rejected when fewer than `MIN_PROGRESS_BYTES` arrive in this interval. */
  stallMs: number;
}

const MIN_PROGRESS_BYTES = 16_384;

export const BROKEN_GZIP = "The gzip data is damaged or cut off";

export const isGzip = (start: Uint8Array | undefined) => start?.[0] === 0x1f && (start[1] ?? 0x8b) === 0x8b;

const ZSTD_MAGIC = 0xfd2fb528;

/** Detects the compression from the first bytes, because senders mislabel it. */
function detectCompression(chunks: readonly Buffer[]): "gzip" | "zstd" | undefined {
  const [first] = chunks;
  if (isGzip(first)) return "gzip";
  return first?.[0] === 0x28 && Buffer.concat(chunks, 4).readUInt32LE() === ZSTD_MAGIC ? "zstd" : undefined;
}

const createTooLargeError = () =>
  new UserError(
    `The body is over ${MAX_BODY_BYTES / MEBIBYTE} MiB after inflating: send smaller batches, or use \`${formatCommand("import")}\``,
    "too_large",
    413,
  );

/** Reads request bodies into memory, within one budget for all of them. */
export class RequestBodyReader {
  reservedBytes = 0;
  private readonly semaphore = new WeightedSemaphore();
  private readonly limits: BodyLimits;

  constructor(limits: BodyLimits = { totalBytes: 112 * MEBIBYTE, stallMs: 10 * SECOND }) {
    this.limits = limits;
  }

  /** Calls `consumeBody` with the decompressed body, which counts against `totalBytes` until it has finished. */
  async readBody<Result>(
    request: IncomingMessage,
    consumeBody: (chunks: Buffer[]) => Promise<Result>,
  ): Promise<Result> {
    const declared = Number(request.headers["content-length"] ?? 0);
    if (declared > MAX_BODY_BYTES) throw createTooLargeError();
    checkContentEncoding(request.headers["content-encoding"]);
    // Only received bytes are reserved, so a stalled upload cannot exhaust the capacity.
    this.checkCapacity(declared + REQUEST_OVERHEAD_BYTES, 0);
    let requestBytes = 0;
    const reserveBytes = (bytes: number) => {
      this.checkCapacity(bytes, requestBytes);
      this.reservedBytes += bytes;
      requestBytes += bytes;
    };
    try {
      reserveBytes(REQUEST_OVERHEAD_BYTES);
      const received = request.complete
        ? readBufferedBody(request, reserveBytes)
        : await this.receiveChunks(request, reserveBytes);
      const compression = detectCompression(received);
      const chunks = compression ? await decompressBody(received, compression, reserveBytes) : received;
      return await this.semaphore.runWithPermit(sumByteLengths(chunks), () => consumeBody(chunks));
    } finally {
      this.reservedBytes -= requestBytes;
    }
  }

  /** The last 10% of `totalBytes` is only for bodies up to 1 MiB, so that bulk senders cannot starve live ones. */
  private checkCapacity(bytes: number, alreadyReserved: number): void {
    const share = bytes + alreadyReserved > MEBIBYTE ? 0.9 : 1;
    if (this.reservedBytes + bytes > this.limits.totalBytes * share) throw createOverloadError();
  }

  private receiveChunks(request: IncomingMessage, reserveBytes: (bytes: number) => void): Promise<Buffer[]> {
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let size = 0;
      let sizeAtCheck = 0;
      const stallTimer = setInterval(() => {
        if (size - sizeAtCheck < MIN_PROGRESS_BYTES)
          rejectUpload(
            new UserError(
              `Upload timed out: fewer than ${MIN_PROGRESS_BYTES} bytes arrived in ${this.limits.stallMs} ms`,
              "timeout",
              408,
            ),
          );
        sizeAtCheck = size;
      }, this.limits.stallMs);
      const rejectUpload = (error: unknown) => {
        clearInterval(stallTimer);
        request.off("data", handleChunk);
        chunks.length = 0;
        reject(error);
      };
      const handleChunk = (chunk: Buffer) => {
        size += chunk.length;
        try {
          if (size > MAX_BODY_BYTES) throw createTooLargeError();
          reserveBytes(chunk.length + CHUNK_OVERHEAD_BYTES);
          chunks.push(chunk);
        } catch (error) {
          rejectUpload(error);
        }
      };
      const handleAbort = () => rejectUpload(new UserError("The connection closed before the upload was complete"));
      if (request.destroyed) return handleAbort();
      request.on("data", handleChunk).on("error", handleAbort);
      request.on("end", () => {
        clearInterval(stallTimer);
        resolve(chunks);
      });
    });
  }
}

const sumByteLengths = (chunks: readonly Buffer[]) => chunks.reduce((sum, chunk) => sum + chunk.length, 0);

/** A small body arrives with its headers, and needs no listeners or timer. */
function readBufferedBody(request: IncomingMessage, reserveBytes: (bytes: number) => void): Buffer[] {
  const chunks: Buffer[] = [];
  for (let chunk = request.read(); chunk !== null; chunk = request.read()) chunks.push(chunk);
  reserveBytes(sumByteLengths(chunks));
  return chunks;
}

function checkContentEncoding(encoding: string | undefined): void {
  if (encoding === undefined || !/\b(?:br|deflate|zlib|snappy|lz4|compress)\b/i.test(encoding)) return;
  throw new UserError("Only gzip and zstd are supported as Content-Encoding", "unsupported_encoding", 415);
}

async function decompressBody(
  compressed: readonly Buffer[],
  compression: "gzip" | "zstd",
  reserveBytes: (bytes: number) => void,
): Promise<Buffer[]> {
  const options = { chunkSize: sumByteLengths(compressed) < 4096 ? 16_384 : 262_144 };
  const decompressor = compression === "gzip" ? createGunzip(options) : createZstdDecompress(options);
  for (const chunk of compressed) decompressor.write(chunk);
  decompressor.end();
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of decompressor as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > MAX_BODY_BYTES) throw createTooLargeError();
      reserveBytes(chunk.length);
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(BROKEN_GZIP.replace("gzip", compression));
  }
  return chunks;
}
