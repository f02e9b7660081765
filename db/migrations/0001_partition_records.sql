-- Drizzle cannot declare partitions or storage, so this reshapes two tables while they are still empty.
create table records_by_day (like records) partition by range (ts);
--> statement-breakpoint
drop table records;
--> statement-breakpoint
alter table records_by_day rename to records;
--> statement-breakpoint
create index records_ts on records (ts);
--> statement-breakpoint
create index records_key on records (key);
--> statement-breakpoint
create index records_request on records (request_key) where request_key is not null;
--> statement-breakpoint
create index records_task on records (task_key, ts) where task_key is not null;
--> statement-breakpoint
-- Blocks are packed already, so they are not compressed, and small columns stay in the row, where they are quickest to read.
alter table rollups set (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.02, toast.autovacuum_vacuum_scale_factor = 0.02);
--> statement-breakpoint
do $$ begin
  execute (
    select 'alter table rollups ' || string_agg(format('alter column %I set storage external', attname), ', ')
    from pg_attribute where attrelid = 'rollups'::regclass and atttypid = 'bytea'::regtype
  );
end $$;
--> statement-breakpoint
-- These are rewritten many times a second.
alter table stale_buckets set (fillfactor = 30, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
