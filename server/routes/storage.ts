import {
  diskStatusSchema,
  forecastDiskUsage,
  lowerRetentionCutoff,
  measureStorageUsage,
  retentionSchema,
  storageSchema,
} from "#lib/storage/index.ts";
import { DAY, formatIsoTime, MINUTE } from "#lib/util/index.ts";
import { defineRoute } from "../route.ts";
import { addVersion } from "../versions.ts";

export const storageRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/storage",
    summary: "Get retention, disk usage and its forecast",
    access: "read",
    responseSchema: storageSchema,
    async handler({ services: { db, retention, disk, store }, now }) {
      const [currentRetention, usage] = await Promise.all([retention.refresh(), measureStorageUsage(db.sql, now)]);
      const diskUsage = { ...usage, free_bytes: disk.getFreeBytes() };
      const cutoff = store.cutoffs.retentionCutoff * MINUTE;
      return {
        retention: currentRetention,
        retention_version: addVersion(currentRetention).version,
        deleted_before: cutoff > now - currentRetention.raw_days * DAY ? formatIsoTime(cutoff) : null,
        pinned: retention.pinned,
        ...diskUsage,
        ...forecastDiskUsage(diskUsage, currentRetention),
      };
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/storage/status",
    summary: "Whether ingest is rejecting records because the disk is full",
    access: "read",
    tenantScoped: true,
    responseSchema: diskStatusSchema,
    handler: ({ services }) => ({ disk_full: services.disk.isFull() }),
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/storage/retention",
    summary: "Set how long data is kept",
    access: "admin",
    body: retentionSchema,
    responseSchema: retentionSchema,
    readCurrent: async ({ services }) => addVersion(await services.retention.refresh()),
    async handler({ services: { retention, store }, body, now, recordChanges }) {
      const before = await retention.refresh();
      const after = await retention.update(body);
      await lowerRetentionCutoff(store, after.raw_days, now);
      recordChanges([{ object: "retention", before, after }]);
      return after;
    },
  }),
];
