CREATE SEQUENCE "public"."series_ids" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1;--> statement-breakpoint
CREATE TABLE "annotations" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"ts" timestamp with time zone NOT NULL,
	"text" text NOT NULL,
	"filter" json NOT NULL,
	"created_by" text NOT NULL,
	"version_key" text,
	"deleted" boolean DEFAULT false NOT NULL
);
--> statement-breakpoint
CREATE TABLE "built_in_rules" (
	"name" text PRIMARY KEY NOT NULL,
	"rule_id" uuid,
	"version" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "limit_changes" (
	"pool" text NOT NULL,
	"changed_at" timestamp with time zone NOT NULL,
	"previous" jsonb,
	"current" jsonb
);
--> statement-breakpoint
CREATE TABLE "managed_entries" (
	"section" text NOT NULL,
	"key" text NOT NULL,
	"name" text NOT NULL,
	"file" text NOT NULL,
	CONSTRAINT "managed_entries_section_key_pk" PRIMARY KEY("section","key")
);
--> statement-breakpoint
CREATE TABLE "dashboards" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"name" text NOT NULL,
	"spec" json NOT NULL,
	CONSTRAINT "dashboards_name_unique" UNIQUE("name")
);
--> statement-breakpoint
CREATE TABLE "display_links" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"dashboard_id" uuid NOT NULL,
	"name" text NOT NULL,
	"token_hash" text NOT NULL,
	"created_by" text NOT NULL,
	"created_at" timestamp with time zone NOT NULL,
	CONSTRAINT "display_links_token_hash_unique" UNIQUE("token_hash")
);
--> statement-breakpoint
CREATE TABLE "legacy_keys" (
	"until" bigint PRIMARY KEY NOT NULL
);
--> statement-breakpoint
CREATE TABLE "record_links" (
	"key" bigint NOT NULL,
	"ts" bigint NOT NULL,
	"row_key" bigint NOT NULL,
	"day" integer NOT NULL,
	CONSTRAINT "record_links_day_key_ts_row_key_pk" PRIMARY KEY("day","key","ts","row_key")
);
--> statement-breakpoint
CREATE TABLE "incident_events" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"incident_id" uuid NOT NULL,
	"ts" timestamp with time zone NOT NULL,
	"kind" text NOT NULL,
	"text" text NOT NULL,
	"author" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "incidents" (
	"id" uuid PRIMARY KEY NOT NULL,
	"title" text NOT NULL,
	"severity" text NOT NULL,
	"opened_at" timestamp with time zone NOT NULL,
	"resolved_at" timestamp with time zone,
	"pools" json NOT NULL,
	"primary_pool" text,
	"alert_ids" json NOT NULL,
	"measurement" json,
	"measured_at" timestamp with time zone
);
--> statement-breakpoint
CREATE TABLE "label_budgets" (
	"day" integer NOT NULL,
	"sender" integer NOT NULL,
	"dimension" text NOT NULL,
	"requested" bigint NOT NULL,
	CONSTRAINT "label_budgets_day_sender_dimension_pk" PRIMARY KEY("day","sender","dimension")
);
--> statement-breakpoint
CREATE TABLE "label_values" (
	"dimension" text NOT NULL,
	"value" text NOT NULL,
	"last_day" integer NOT NULL,
	CONSTRAINT "label_values_dimension_value_pk" PRIMARY KEY("dimension","value")
);
--> statement-breakpoint
CREATE TABLE "overflow_days" (
	"dimension" text NOT NULL,
	"day" integer NOT NULL,
	CONSTRAINT "overflow_days_dimension_day_pk" PRIMARY KEY("dimension","day")
);
--> statement-breakpoint
CREATE TABLE "tenants" (
	"tenant" text PRIMARY KEY NOT NULL,
	"attributes" jsonb NOT NULL,
	"updated_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tenants_version" (
	"id" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"version" integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE "leader_lease" (
	"id" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"holder" uuid NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "overrides" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"filter" json NOT NULL,
	"paused" boolean NOT NULL,
	"rpm" double precision,
	"tpm" double precision,
	"max_share" double precision,
	"reason" text NOT NULL,
	"created_by" text NOT NULL,
	"created_at" timestamp with time zone NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "quota_leases" (
	"key_id" integer NOT NULL,
	"governor_id" text NOT NULL,
	"expires_at" timestamp with time zone NOT NULL,
	"lease" json NOT NULL,
	CONSTRAINT "quota_leases_key_id_governor_id_pk" PRIMARY KEY("key_id","governor_id")
);
--> statement-breakpoint
CREATE TABLE "quota_state" (
	"singleton" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"state" json NOT NULL
);
--> statement-breakpoint
CREATE TABLE "stale_usage_hours" (
	"bucket" integer PRIMARY KEY NOT NULL,
	"part" bigint NOT NULL
);
--> statement-breakpoint
CREATE TABLE "usage_hours" (
	"hour" timestamp with time zone NOT NULL,
	"pool" text NOT NULL,
	"tenant" text[] NOT NULL,
	"attempts" bigint[] NOT NULL,
	"throttled" bigint[] NOT NULL,
	"requests" bigint[] NOT NULL,
	"input_tokens" bigint[] NOT NULL,
	"output_tokens" bigint[] NOT NULL,
	"cache_read_tokens" bigint[] NOT NULL,
	"cache_write_tokens" bigint[] NOT NULL,
	"quota_tokens" bigint[] NOT NULL,
	"unpriced_attempts" bigint[] NOT NULL,
	"cost_usd" double precision[] NOT NULL,
	CONSTRAINT "usage_hours_hour_pool_pk" PRIMARY KEY("hour","pool")
);
--> statement-breakpoint
CREATE TABLE "repricings" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "repricings_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"price" jsonb NOT NULL,
	"due_at" bigint NOT NULL,
	"received_from" bigint NOT NULL
);
--> statement-breakpoint
CREATE TABLE "slos" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"name" text NOT NULL,
	"spec" json NOT NULL,
	CONSTRAINT "slos_name_unique" UNIQUE("name")
);
--> statement-breakpoint
CREATE TABLE "split_hours" (
	"bucket" integer PRIMARY KEY NOT NULL,
	"compacted" boolean DEFAULT false NOT NULL
);
--> statement-breakpoint
CREATE TABLE "commitments" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"name" text NOT NULL,
	"pool" text NOT NULL,
	"hourly_usd" double precision NOT NULL,
	"capacity_tpm" double precision NOT NULL,
	"starts_on" date NOT NULL,
	"ends_on" date,
	CONSTRAINT "commitments_name_unique" UNIQUE("name")
);
--> statement-breakpoint
CREATE TABLE "backfill" (
	"id" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"measured_from" integer NOT NULL
);
--> statement-breakpoint
ALTER TABLE "api_keys" ADD COLUMN "labels" jsonb DEFAULT '{}'::jsonb NOT NULL;--> statement-breakpoint
ALTER TABLE "audit_log" ADD COLUMN "object" text;--> statement-breakpoint
ALTER TABLE "audit_log" ADD COLUMN "before" jsonb;--> statement-breakpoint
ALTER TABLE "audit_log" ADD COLUMN "after" jsonb;--> statement-breakpoint
ALTER TABLE "alert_channels" ADD COLUMN "failing_since" timestamp with time zone;--> statement-breakpoint
ALTER TABLE "alert_channels" ADD COLUMN "retired_at" timestamp with time zone;--> statement-breakpoint
ALTER TABLE "alert_deliveries" ADD COLUMN "received_alert_ids" uuid[];--> statement-breakpoint
ALTER TABLE "alert_deliveries" ADD COLUMN "priority" integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "alert_deliveries" ADD COLUMN "rule_rank" integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "alert_incidents" ADD COLUMN "follower_ids" json DEFAULT '[]'::json NOT NULL;--> statement-breakpoint
ALTER TABLE "alert_incidents" ADD COLUMN "summary" boolean DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE "alert_incidents" ADD COLUMN "resend_requested_at" timestamp with time zone;--> statement-breakpoint
ALTER TABLE "alert_silences" ADD COLUMN "incident_id" uuid;--> statement-breakpoint
ALTER TABLE "alerts" ADD COLUMN "pools" json;--> statement-breakpoint
ALTER TABLE "alerts" ADD COLUMN "incident_id" uuid;--> statement-breakpoint
ALTER TABLE "alerts" ADD COLUMN "conditions_hash" text;--> statement-breakpoint
ALTER TABLE "arrivals" ADD COLUMN "attempts" integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "arrivals" ADD COLUMN "offset_ms" double precision;--> statement-breakpoint
ALTER TABLE "records" ADD COLUMN "second_key" bigint;--> statement-breakpoint
ALTER TABLE "records" ADD COLUMN "content_key" text;--> statement-breakpoint
ALTER TABLE "records" ADD COLUMN "sent_provider" text;--> statement-breakpoint
ALTER TABLE "records" ADD COLUMN "span" text;--> statement-breakpoint
ALTER TABLE "records" ADD COLUMN "imports" jsonb;--> statement-breakpoint
ALTER TABLE "records" ADD COLUMN "labels" jsonb;--> statement-breakpoint
ALTER TABLE "records" ADD COLUMN "overflowed" jsonb;--> statement-breakpoint
ALTER TABLE "records" ADD COLUMN "max_wait_ms" double precision;--> statement-breakpoint
ALTER TABLE "records" ADD COLUMN "sdk_retry_count" smallint;--> statement-breakpoint
ALTER TABLE "records" ADD COLUMN "refused" smallint;--> statement-breakpoint
ALTER TABLE "records" ADD COLUMN "pricing" jsonb;--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "labels" jsonb;--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "refused_requests" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "refused_tokens" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "governed_attempts" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "impact_failures" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "exempt_failures" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "inconclusive_failures" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "requests_delayed" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "batch_successes" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "slow_calls" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "retryable_failures" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "retryable_refusals" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "retryable_long_waits" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "unlinked_retries" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "governed_requests" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "governed_tokens" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "governed_input" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "governed_output" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "governed_us" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "ttft_bins" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "e2e_ceiling_ms" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "ttft_ceiling_ms" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "pace_bins" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "slow_call_paces" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "open_due" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "retryable_due" "bytea";--> statement-breakpoint
ALTER TABLE "rollups" ADD COLUMN "unlinked_retry_sent" "bytea";--> statement-breakpoint
ALTER TABLE "series" ADD COLUMN "pool" text;--> statement-breakpoint
ALTER TABLE "series" ADD COLUMN "digest" uuid;--> statement-breakpoint
ALTER TABLE "series" ADD COLUMN "last_day" integer;--> statement-breakpoint
ALTER TABLE "imports" ADD COLUMN "id" bigint;--> statement-breakpoint
ALTER TABLE "imports" ADD COLUMN "name" text;--> statement-breakpoint
ALTER TABLE "imports" ADD COLUMN "sender_id" integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "imports" ADD COLUMN "state" text DEFAULT 'importing' NOT NULL;--> statement-breakpoint
ALTER TABLE "imports" ADD COLUMN "tenants" jsonb;--> statement-breakpoint
ALTER TABLE "imports" ADD COLUMN "format" text DEFAULT '' NOT NULL;--> statement-breakpoint
ALTER TABLE "imports" ADD COLUMN "options" jsonb DEFAULT '{}'::jsonb NOT NULL;--> statement-breakpoint
ALTER TABLE "imports" ADD COLUMN "anchors" jsonb;--> statement-breakpoint
ALTER TABLE "imports" ADD COLUMN "accepted" bigint DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "imports" ADD COLUMN "duplicates" bigint DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "imports" ADD COLUMN "rejected" bigint DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "imports" ADD COLUMN "from_ts" bigint DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "imports" ADD COLUMN "to_ts" bigint DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "source_hours" ADD COLUMN "ignored_fields" text[] DEFAULT '{}' NOT NULL;--> statement-breakpoint
ALTER TABLE "display_links" ADD CONSTRAINT "display_links_dashboard_id_dashboards_id_fk" FOREIGN KEY ("dashboard_id") REFERENCES "public"."dashboards"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "incident_events" ADD CONSTRAINT "incident_events_incident_id_incidents_id_fk" FOREIGN KEY ("incident_id") REFERENCES "public"."incidents"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "annotations_ts" ON "annotations" USING btree ("ts");--> statement-breakpoint
CREATE INDEX "limit_changes_changed_at" ON "limit_changes" USING btree ("changed_at");--> statement-breakpoint
CREATE INDEX "incident_events_incident_id" ON "incident_events" USING btree ("incident_id");--> statement-breakpoint
CREATE INDEX "incidents_resolved_at" ON "incidents" USING btree ("resolved_at");--> statement-breakpoint
CREATE INDEX "alert_deliveries_next" ON "alert_deliveries" USING btree ("channel_id","priority","rule_rank","position") WHERE state = 'queued';--> statement-breakpoint
CREATE INDEX "alert_deliveries_thread" ON "alert_deliveries" USING btree ("thread");--> statement-breakpoint
CREATE INDEX "records_overflowed" ON "records" USING gin ("overflowed" jsonb_path_ops) WHERE overflowed is not null;--> statement-breakpoint
CREATE INDEX "records_second_key" ON "records" USING btree ("second_key") WHERE second_key is not null;--> statement-breakpoint
CREATE UNIQUE INDEX "series_digest" ON "series" USING btree ("digest");--> statement-breakpoint
CREATE INDEX "series_load" ON "series" USING btree ("id") WHERE kind = 'load';--> statement-breakpoint
ALTER TABLE "imports" ADD CONSTRAINT "imports_id_unique" UNIQUE("id");
--> statement-breakpoint
-- Existing rollups lack this version's measures. A background job recomputes them, newest first.
INSERT INTO "backfill" ("measured_from")
SELECT "minute" + 1 FROM (
  SELECT greatest((SELECT max("bucket") FROM "rollups" WHERE "tier" = 0), (SELECT max("bucket") FROM "rollups" WHERE "tier" = 10)) AS "minute"
) "latest" WHERE "minute" IS NOT NULL;
--> statement-breakpoint
-- Earlier versions stored the actual values of overflowed labels in `original`.
do $$ begin
  if exists (
    select from series
    where '(other)' in (provider, model, account, region, project, route, tenant, workload, service_tier, queue)
  ) then
    update records set overflowed = (
      select jsonb_object_agg(actual.key, actual.value)
      from series, jsonb_each_text((original -> 'labels') || jsonb_build_object('queue', original -> 'queue')) actual
      where series.id = records.series and actual.value is distinct from to_jsonb(series) ->> actual.key
    )
    where jsonb_typeof(original -> 'labels') = 'object';
  end if;
end $$;
--> statement-breakpoint
insert into overflow_days
select distinct jsonb_object_keys(overflowed), floor(extract(epoch from ts) / 86400)::int4 from records
where overflowed is not null;
--> statement-breakpoint
-- Equal to `computeSeriesDigest` in lib/storage/series/table.ts. Records may be dated up to a day ahead.
update series set
  last_day = floor(extract(epoch from now()) / 86400)::int4 + 1,
  digest = encode(substring(sha256((
    select string_agg(convert_to(coalesce(part, ''), 'UTF8'), '\x00'::bytea order by position)
    from unnest(array[
      kind, throttle_class, throttled_by, queue, "limit"::text,
      provider, model, account, region, project, route, tenant, workload, service_tier
    ]) with ordinality as parts (part, position)
  )) for 16), 'hex')::uuid;
--> statement-breakpoint
select setval('series_ids', max(id)) from series;
--> statement-breakpoint
insert into label_values
select distinct dimension, value, last_day
from series, lateral (values
  ('provider', provider), ('model', model), ('account', account), ('region', region), ('project', project),
  ('route', route), ('tenant', tenant), ('workload', workload), ('service_tier', service_tier), ('queue', queue),
  ('limit', "limit"::text)
) as labels (dimension, value)
where value is not null;
--> statement-breakpoint
alter table rollups alter column labels set storage external;
--> statement-breakpoint
insert into legacy_keys select ceil(extract(epoch from ts) * 1000) from records order by ts desc limit 1;
--> statement-breakpoint
-- A price's key gains `account` and `valid_from`, and ignores case. Of two that then collide, the lower-case one stays.
delete from settings where kind = 'prices' and key not in (
  select distinct on (lower(key)) key from settings where kind = 'prices' order by lower(key), key = lower(key) desc, updated_at desc
);
--> statement-breakpoint
update settings set key = left(lower(key), -1) || ',null,null]', value = value || '{"account": null, "valid_from": null}'
where kind = 'prices';
--> statement-breakpoint
ALTER TABLE "quota_leases" SET UNLOGGED, SET (fillfactor = 50);
--> statement-breakpoint
ALTER TABLE "quota_state" SET UNLOGGED;
--> statement-breakpoint
CREATE FUNCTION "mark_usage_stale"() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO "stale_usage_hours" VALUES (OLD."bucket", OLD."part") ON CONFLICT ("bucket") DO UPDATE SET "part" = excluded."part";
  RETURN NULL;
END $$;
--> statement-breakpoint
CREATE TRIGGER "mark_usage_stale" AFTER DELETE ON "stale_buckets" FOR EACH ROW WHEN (OLD."grain" = 60) EXECUTE FUNCTION "mark_usage_stale"();
--> statement-breakpoint
INSERT INTO "stale_usage_hours" SELECT DISTINCT "bucket", 0 FROM "rollups" WHERE "tier" = 12;
