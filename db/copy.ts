import { finished } from "node:stream/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { getTableColumns, getTableName, type Table } from "drizzle-orm";
import type { TransactionSql } from "postgres";
import { runWithStreamTimeout } from "./stream-timeout.ts";

const HEADER = Buffer.concat([Buffer.from("PGCOPY\n\xff\r\n\0", "latin1"), Buffer.alloc(8)]);
const POSTGRES_EPOCH = Date.UTC(2000, 0, 1);
const TWO_32 = 2 ** 32;
const FLUSH_THRESHOLD_BYTES = 1 << 16;
/** Covers a row's fixed-width fields; variable-width fields call `ensureCapacity()` themselves. */
const ROW_RESERVE_BYTES = 1 << 12;

const TYPES = [
  "smallint",
  "integer",
  "bigint",
  "double precision",
  "timestamp with time zone",
  "boolean",
  "text",
  "jsonb",
  "bytea",
];
const [SMALLINT, INTEGER, BIGINT, DOUBLE, TIME, BOOLEAN, TEXT, JSONB] = TYPES.keys();

/** Values by column name. Every row of one `COPY` has the same names in the same order. */
type CopyRow = Readonly<Record<string, unknown>>;

/** PostgreSQL's binary COPY format, for the column types that Loadline's large tables have. Times are epoch ms. */
class CopyBuffer {
  private bytes = Buffer.allocUnsafe(FLUSH_THRESHOLD_BYTES + 2 * ROW_RESERVE_BYTES);
  private view = new DataView(this.bytes.buffer, this.bytes.byteOffset);
  length = HEADER.copy(this.bytes);
  private readonly types: readonly number[];

  constructor(types: readonly number[]) {
    this.types = types;
  }

  writeRow(row: CopyRow): void {
    this.ensureCapacity(0);
    this.writeFieldCount(this.types.length);
    let index = -1;
    for (const name in row) {
      const value = row[name];
      index++;
      if (value === null || value === undefined) this.allocateField(-1, 0);
      else if (typeof value === "number") this.writeNumber(this.types[index], value);
      else if (this.types[index] === BOOLEAN) this.view.setUint8(this.allocateField(1, 1), value ? 1 : 0);
      else if (this.types[index] === TEXT) this.writeText(value as string);
      else if (this.types[index] === JSONB) this.writeText(`\x01${JSON.stringify(value)}`);
      else this.writeBinary(value as Buffer);
    }
  }

  private writeFieldCount(fieldCount: number): void {
    this.view.setInt16(this.length, fieldCount);
    this.length += 2;
  }

  end(): Buffer {
    this.writeFieldCount(-1);
    return this.bytes.subarray(0, this.length);
  }

  takeChunk(): Buffer {
    const chunk = this.bytes.subarray(0, this.length);
    this.setBuffer(Buffer.allocUnsafe(FLUSH_THRESHOLD_BYTES + 2 * ROW_RESERVE_BYTES));
    this.length = 0;
    return chunk;
  }

  /** Writes the length prefix `size` (-1 for null), skips `byteLength` bytes and returns the content's offset. */
  private allocateField(size: number, byteLength: number): number {
    const offset = this.length + 4;
    this.view.setInt32(this.length, size);
    this.length = offset + byteLength;
    return offset;
  }

  private writeNumber(type: number | undefined, value: number): void {
    const { view } = this;
    if (type === DOUBLE) view.setFloat64(this.allocateField(8, 8), value);
    else if (type === INTEGER) view.setInt32(this.allocateField(4, 4), value);
    else if (type === SMALLINT) view.setInt16(this.allocateField(2, 2), value);
    else if (type === BIGINT || type === TIME) {
      const integer = type === TIME ? (value - POSTGRES_EPOCH) * 1000 : value;
      const high = Math.floor(integer / TWO_32);
      const offset = this.allocateField(8, 8);
      view.setInt32(offset, high);
      view.setUint32(offset + 4, integer - high * TWO_32);
    }
  }

  private writeText(value: string): void {
    this.ensureCapacity(value.length * 3);
    const size = this.bytes.write(value, this.length + 4);
    this.allocateField(size, size);
  }

  private writeBinary(value: Buffer): void {
    this.ensureCapacity(value.length);
    this.bytes.set(value, this.allocateField(value.length, value.length));
  }

  private ensureCapacity(size: number): void {
    const requiredBytes = this.length + size + ROW_RESERVE_BYTES;
    if (requiredBytes <= this.bytes.length) return;
    const larger = Buffer.allocUnsafe(requiredBytes * 2);
    this.bytes.copy(larger, 0, 0, this.length);
    this.setBuffer(larger);
  }

  private setBuffer(bytes: Buffer<ArrayBuffer>): void {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset);
  }
}

/**
 * Copies `items` into `table`. PostgreSQL stores the first rows while later ones are being encoded, and the last rows
 * while `concurrentTask` runs, which must not use `tx`.
 */
export async function copyInto<Item>(
  tx: TransactionSql,
  table: Table,
  items: readonly Item[],
  toRow: (item: Item, index: number) => CopyRow,
  concurrentTask?: () => Promise<unknown>,
): Promise<void> {
  if (items.length === 0) return void (await concurrentTask?.());
  const columns = Object.keys(toRow(items[0] as Item, 0));
  const tableColumns = getTableColumns(table);
  const buffer = new CopyBuffer(columns.map((name) => TYPES.indexOf(tableColumns[name]?.getSQLType() ?? "")));
  const query = tx.unsafe(`copy ${getTableName(table)} ("${columns.join('", "')}") from stdin (format binary)`);
  await runWithStreamTimeout(query, async () => {
    const stream = await query.writable();
    const done = finished(stream);
    try {
      for (let index = 0; index < items.length; index++) {
        buffer.writeRow(toRow(items[index] as Item, index));
        if (buffer.length >= FLUSH_THRESHOLD_BYTES) stream.write(buffer.takeChunk());
      }
      stream.end(buffer.end());
    } catch (error) {
      stream.destroy(error as Error);
    }
    // Both must end before a failure rolls the transaction back.
    for (const outcome of await Promise.allSettled([done, concurrentTask && nextTurn().then(concurrentTask)])) {
      if (outcome.status === "rejected") throw outcome.reason;
    }
  });
}
