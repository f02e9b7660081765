import { boolean, index, json, pgTable, text, uuid } from "drizzle-orm/pg-core";
import { epochTimestamp } from "./alerts.ts";
import type { ColumnType } from "./column-types.ts";

/** Deploys and other changes, shown on charts and in incident timelines. */
export const annotations = pgTable(
  "annotations",
  {
    id: uuid().primaryKey().defaultRandom(),
    ts: epochTimestamp().notNull(),
    text: text().notNull(),
    filter: json().$type<ColumnType<"annotationFilter">>().notNull(),
    createdBy: text("created_by").notNull(),
    /** Identifies the service and version of a detected deploy; `null` for an annotation that someone made. */
    versionKey: text("version_key"),
    /** A detected deploy is hidden instead of deleted, or it would be detected again. */
    deleted: boolean().notNull().default(false),
  },
  (table) => [index("annotations_ts").on(table.ts)],
);
