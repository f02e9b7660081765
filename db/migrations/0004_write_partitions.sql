CREATE TABLE "write_partitions" (
	"shard" smallint PRIMARY KEY NOT NULL,
	"heartbeat" integer DEFAULT 0 NOT NULL,
	"part" bigint DEFAULT 0 NOT NULL,
	"keys" "bytea"
);
--> statement-breakpoint
ALTER TABLE "write_partitions" SET UNLOGGED, ALTER COLUMN "keys" SET STORAGE EXTERNAL;--> statement-breakpoint
ALTER TABLE "stale_buckets" ADD COLUMN "writer" smallint DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "stale_buckets" DROP CONSTRAINT "stale_buckets_grain_bucket_pk";--> statement-breakpoint
ALTER TABLE "stale_buckets" ADD CONSTRAINT "stale_buckets_grain_bucket_writer_pk" PRIMARY KEY("grain","bucket","writer");--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "inconclusive_sent" "bytea";--> statement-breakpoint
-- Blocks are packed already, so compressing them only costs time.
do $$ begin
  execute (
    select 'alter table rollups ' || string_agg(format('alter column %I set storage external', attname), ', ')
    from pg_attribute where attrelid = 'rollups'::regclass and atttypid = 'bytea'::regtype
  );
end $$;
--> statement-breakpoint
ALTER TABLE "records" ADD COLUMN "packed_id" "bytea", ADD COLUMN "packed_provider_request_id" "bytea", ADD COLUMN "packed_request_id" "bytea", ADD COLUMN "packed_task_id" "bytea";
--> statement-breakpoint
ALTER TABLE "arrivals" ADD COLUMN "latest_at" double precision;
