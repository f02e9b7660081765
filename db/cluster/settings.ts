import { statfsSync } from "node:fs";
import { totalmem } from "node:os";

const MIB = 2 ** 20;
const formatMegabytes = (bytes: number, min: number, max: number) =>
  `${Math.round(Math.min(Math.max(bytes / MIB, min), max))}MB`;

/** Settings for a cluster that takes sustained COPY and shares its machine with Loadline. */
export function buildClusterSettings(directory: string): Record<string, string> {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  const disk = statfsSync(directory);
  return {
    listen_addresses: "127.0.0.1",
    unix_socket_directories: "",
    fsync: "on",
    synchronous_commit: "on",
    // Compiling a plan takes longer than any of Loadline's queries.
    jit: "off",
    shared_buffers: formatMegabytes(memory / 8, 128, 8192),
    effective_cache_size: formatMegabytes(memory / 2, 256, 262_144),
    work_mem: formatMegabytes(memory / 512, 4, 64),
    maintenance_work_mem: formatMegabytes(memory / 32, 64, 1024),
    // After each checkpoint, every index page that is touched is logged whole, so checkpoints should be rare.
    max_wal_size: formatMegabytes((disk.bavail * disk.bsize) / 10, 64, 8192),
    min_wal_size: "32MB",
    checkpoint_timeout: "15min",
    random_page_cost: "1.1",
    max_locks_per_transaction: "256",
    timezone: "UTC",
    log_checkpoints: "off",
    // Failed statements contain users' records.
    log_min_error_statement: "panic",
  };
}
