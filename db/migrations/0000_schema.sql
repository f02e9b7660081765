CREATE SEQUENCE "public"."parts" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1;--> statement-breakpoint
CREATE TABLE "user_accounts" (
	"id" text PRIMARY KEY NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"updated_at" timestamp with time zone DEFAULT now() NOT NULL,
	"user_id" text NOT NULL,
	"account_id" text NOT NULL,
	"provider_id" text NOT NULL,
	"password" text,
	"access_token" text,
	"refresh_token" text,
	"id_token" text,
	"access_token_expires_at" timestamp with time zone,
	"refresh_token_expires_at" timestamp with time zone,
	"scope" text
);
--> statement-breakpoint
CREATE TABLE "api_keys" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "api_keys_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"name" text NOT NULL,
	"hash" text NOT NULL,
	"prefix" text NOT NULL,
	"scopes" text[] NOT NULL,
	"tenants" text[],
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"last_used_at" timestamp with time zone,
	"revoked_at" timestamp with time zone,
	CONSTRAINT "api_keys_hash_unique" UNIQUE("hash")
);
--> statement-breakpoint
CREATE TABLE "audit_log" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "audit_log_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"ts" timestamp with time zone NOT NULL,
	"actor" text NOT NULL,
	"action" text NOT NULL,
	"details" jsonb NOT NULL
);
--> statement-breakpoint
CREATE TABLE "instance_secret" (
	"id" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"value" text NOT NULL,
	"sealed" boolean DEFAULT false NOT NULL
);
--> statement-breakpoint
CREATE TABLE "login_links" (
	"hash" text PRIMARY KEY NOT NULL,
	"user_id" text,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "login_tries" (
	"subject" text PRIMARY KEY NOT NULL,
	"count" integer NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "user_sessions" (
	"id" text PRIMARY KEY NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"updated_at" timestamp with time zone DEFAULT now() NOT NULL,
	"user_id" text NOT NULL,
	"token" text NOT NULL,
	"expires_at" timestamp with time zone NOT NULL,
	"ip_address" text,
	"user_agent" text,
	CONSTRAINT "user_sessions_token_unique" UNIQUE("token")
);
--> statement-breakpoint
CREATE TABLE "users" (
	"id" text PRIMARY KEY NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"updated_at" timestamp with time zone DEFAULT now() NOT NULL,
	"name" text NOT NULL,
	"email" text NOT NULL,
	"email_verified" boolean DEFAULT true NOT NULL,
	"image" text,
	"role" text NOT NULL,
	"tenants" text[],
	"last_login_at" timestamp with time zone,
	CONSTRAINT "users_email_unique" UNIQUE("email")
);
--> statement-breakpoint
CREATE TABLE "login_states" (
	"id" text PRIMARY KEY NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"updated_at" timestamp with time zone DEFAULT now() NOT NULL,
	"identifier" text NOT NULL,
	"value" text NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "alert_channels" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"name" text NOT NULL,
	"settings" json NOT NULL,
	"sealed_secrets" text NOT NULL,
	"target" text NOT NULL,
	"paused_until" timestamp with time zone,
	"last_try_at" timestamp with time zone,
	"error" text,
	"created_at" timestamp with time zone NOT NULL,
	"updated_at" timestamp with time zone NOT NULL,
	CONSTRAINT "alert_channels_name_unique" UNIQUE("name")
);
--> statement-breakpoint
CREATE TABLE "alert_deliveries" (
	"id" uuid PRIMARY KEY NOT NULL,
	"position" bigint GENERATED ALWAYS AS IDENTITY (sequence name "alert_deliveries_position_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"channel_id" uuid NOT NULL,
	"thread" text NOT NULL,
	"rule" text NOT NULL,
	"kind" text NOT NULL,
	"alert_ids" uuid[] NOT NULL,
	"notice" json,
	"state" text DEFAULT 'queued' NOT NULL,
	"tries" integer DEFAULT 0 NOT NULL,
	"log" json DEFAULT '[]'::json NOT NULL,
	"created_at" timestamp with time zone NOT NULL,
	"next_try_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "alert_evaluator" (
	"id" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"round" bigint DEFAULT 0 NOT NULL,
	"evaluated_at" timestamp with time zone
);
--> statement-breakpoint
CREATE TABLE "alert_incidents" (
	"id" uuid PRIMARY KEY NOT NULL,
	"channel_id" uuid NOT NULL,
	"thread" text NOT NULL,
	"rule" json NOT NULL,
	"group_labels" json NOT NULL,
	"alert_ids" json NOT NULL,
	"acknowledged" boolean NOT NULL,
	"told_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "alert_rules" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"name" text NOT NULL,
	"spec" json NOT NULL,
	"error" text,
	"created_at" timestamp with time zone NOT NULL,
	"updated_at" timestamp with time zone NOT NULL,
	CONSTRAINT "alert_rules_name_unique" UNIQUE("name")
);
--> statement-breakpoint
CREATE TABLE "alert_silences" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"rule_id" uuid,
	"labels" json NOT NULL,
	"starts_at" timestamp with time zone NOT NULL,
	"ends_at" timestamp with time zone NOT NULL,
	"comment" text NOT NULL,
	"created_by" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "alerts" (
	"id" uuid PRIMARY KEY NOT NULL,
	"rule_id" uuid NOT NULL,
	"rule" text NOT NULL,
	"severity" text NOT NULL,
	"labels" json NOT NULL,
	"active_at" timestamp with time zone NOT NULL,
	"fired_at" timestamp with time zone,
	"clear_since" timestamp with time zone,
	"no_data_since" timestamp with time zone,
	"resolved_at" timestamp with time zone,
	"reason" text,
	"muted" text,
	"readings" json NOT NULL,
	"read_at" timestamp with time zone NOT NULL,
	"fired_readings" json,
	"reach_ms" bigint NOT NULL,
	"pool" text,
	"acknowledged_by" text,
	"acknowledged_at" timestamp with time zone
);
--> statement-breakpoint
CREATE TABLE "arrivals" (
	"slot" double precision NOT NULL,
	"pool" text NOT NULL,
	"sender" integer NOT NULL,
	"late_ms" double precision NOT NULL,
	CONSTRAINT "arrivals_slot_pool_sender_pk" PRIMARY KEY("slot","pool","sender")
);
--> statement-breakpoint
CREATE TABLE "overflows" (
	"sender" integer NOT NULL,
	"label" text NOT NULL,
	"records" bigint NOT NULL,
	"last_seen" timestamp with time zone NOT NULL,
	CONSTRAINT "overflows_sender_label_pk" PRIMARY KEY("sender","label")
);
--> statement-breakpoint
CREATE TABLE "records" (
	"ts" timestamp with time zone NOT NULL,
	"received_at" timestamp with time zone NOT NULL,
	"serial" bigint NOT NULL,
	"key" bigint NOT NULL,
	"request_key" bigint,
	"task_key" bigint,
	"queue_delay_ms" double precision,
	"limiter_wait_ms" double precision,
	"retry_delay_ms" double precision,
	"latency_ms" double precision,
	"ttft_ms" double precision,
	"retry_after_ms" double precision,
	"cost_usd" double precision,
	"quota_tokens" double precision,
	"quota_input" double precision,
	"quota_output" double precision,
	"demand_tokens" double precision,
	"depth" double precision,
	"oldest_age_ms" double precision,
	"series" integer NOT NULL,
	"sender" integer NOT NULL,
	"estimated_tokens" integer,
	"max_tokens" integer,
	"input_tokens" integer,
	"output_tokens" integer,
	"cache_read_tokens" integer,
	"cache_write_tokens" integer,
	"attempt" integer,
	"attempts" smallint,
	"quota_requests" smallint,
	"status" smallint,
	"throttle_class" smallint,
	"throttled_by" smallint,
	"flags" smallint NOT NULL,
	"final" boolean,
	"partial" boolean,
	"cache_hit" boolean,
	"accepted" boolean,
	"id" text,
	"fingerprint" text,
	"provider_request_id" text,
	"shared_key" text,
	"request_id" text,
	"task_id" text,
	"owner_task_id" text,
	"error" text,
	"readings" "bytea",
	"original" jsonb
);
--> statement-breakpoint
CREATE TABLE "task_days" (
	"day" integer NOT NULL,
	"task_key" bigint NOT NULL,
	"summaries" jsonb NOT NULL,
	CONSTRAINT "task_days_task_key_day_pk" PRIMARY KEY("task_key","day")
);
--> statement-breakpoint
CREATE TABLE "horizons" (
	"minute" integer PRIMARY KEY NOT NULL
);
--> statement-breakpoint
CREATE TABLE "rollups" (
	"tier" smallint NOT NULL,
	"bucket" integer NOT NULL,
	"part" bigint NOT NULL,
	"bytes" integer NOT NULL,
	"retracts" boolean NOT NULL,
	"series" "bytea" NOT NULL,
	"attempts" "bytea",
	"throttled" "bytea",
	"errors" "bytea",
	"input_tokens" "bytea",
	"output_tokens" "bytea",
	"cache_read_tokens" "bytea",
	"cache_write_tokens" "bytea",
	"quota_tokens" "bytea",
	"demand_tokens" "bytea",
	"first_tries" "bytea",
	"estimate_reserved" "bytea",
	"estimate_used" "bytea",
	"latency_us" "bytea",
	"limiter_wait_us" "bytea",
	"retry_delay_us" "bytea",
	"cost" "bytea",
	"priced" "bytea",
	"unpriced" "bytea",
	"samples" "bytea",
	"hiding_retries" "bytea",
	"unlinked_failures" "bytea",
	"requests" "bytea",
	"retries" "bytea",
	"requests_succeeded" "bytea",
	"requests_succeeded_late" "bytea",
	"requests_failed" "bytea",
	"requests_open" "bytea",
	"fallbacks" "bytea",
	"fallbacks_succeeded" "bytea",
	"early_retries" "bytea",
	"futile_retries" "bytea",
	"tasks" "bytea",
	"tasks_accepted" "bytea",
	"task_cost" "bytea",
	"task_priced" "bytea",
	"charged_requests" "bytea",
	"charged_tokens" "bytea",
	"charged_input" "bytea",
	"charged_output" "bytea",
	"charged_us" "bytea",
	"tokens_bins" "bytea",
	"latency_bins" "bytea",
	"queue_delay_bins" "bytea",
	"e2e_bins" "bytea",
	"tokens_max" "bytea",
	"queue_age_us" "bytea",
	"queue_depth" "bytea",
	"latest_ts" "bytea",
	"remaining" "bytea",
	"requests_by_second" "bytea",
	"tokens_by_second" "bytea",
	"input_by_second" "bytea",
	"output_by_second" "bytea",
	"us_by_second" "bytea",
	"peak_requests" "bytea",
	"peak_tokens" "bytea",
	"peak_input" "bytea",
	"peak_output" "bytea",
	"peak_us" "bytea",
	CONSTRAINT "rollups_tier_bucket_part_pk" PRIMARY KEY("tier","bucket","part")
);
--> statement-breakpoint
CREATE TABLE "series" (
	"id" integer PRIMARY KEY NOT NULL,
	"kind" text NOT NULL,
	"provider" text,
	"model" text,
	"account" text,
	"region" text,
	"project" text,
	"route" text,
	"tenant" text,
	"workload" text,
	"service_tier" text,
	"throttle_class" text,
	"throttled_by" text,
	"queue" text,
	"limit" double precision
);
--> statement-breakpoint
CREATE TABLE "stale_buckets" (
	"grain" smallint NOT NULL,
	"bucket" integer NOT NULL,
	"part" bigint NOT NULL,
	"touched_at" double precision NOT NULL,
	CONSTRAINT "stale_buckets_grain_bucket_pk" PRIMARY KEY("grain","bucket")
);
--> statement-breakpoint
CREATE TABLE "settings" (
	"kind" text NOT NULL,
	"key" text NOT NULL,
	"value" jsonb NOT NULL,
	"updated_at" timestamp with time zone NOT NULL,
	CONSTRAINT "settings_kind_key_pk" PRIMARY KEY("kind","key")
);
--> statement-breakpoint
CREATE TABLE "imports" (
	"identity" text PRIMARY KEY NOT NULL,
	"shift_ms" bigint NOT NULL,
	"timezone" text,
	"at" bigint NOT NULL
);
--> statement-breakpoint
CREATE TABLE "relayed_calls" (
	"via" text NOT NULL,
	"id" text NOT NULL,
	"from_proxy" boolean NOT NULL,
	"ts" bigint NOT NULL,
	"arrived_at" bigint NOT NULL,
	"request_id" text,
	"report" jsonb NOT NULL,
	"pairing" jsonb,
	CONSTRAINT "relayed_calls_via_id_pk" PRIMARY KEY("via","id")
);
--> statement-breakpoint
CREATE TABLE "source_hours" (
	"sender_id" integer NOT NULL,
	"format" text NOT NULL,
	"hour" bigint NOT NULL,
	"last_seen" bigint NOT NULL,
	"accepted" bigint NOT NULL,
	"duplicates" bigint NOT NULL,
	"rejected" bigint NOT NULL,
	"skipped" bigint NOT NULL,
	"traits" integer NOT NULL,
	CONSTRAINT "source_hours_sender_id_format_hour_pk" PRIMARY KEY("sender_id","format","hour")
);
--> statement-breakpoint
CREATE TABLE "source_rejections" (
	"sender_id" integer NOT NULL,
	"format" text NOT NULL,
	"kind" text NOT NULL,
	"field" text,
	"message" text NOT NULL,
	"at" bigint NOT NULL,
	CONSTRAINT "source_rejections_sender_id_format_kind_pk" PRIMARY KEY("sender_id","format","kind")
);
--> statement-breakpoint
CREATE TABLE "retention" (
	"id" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"raw_days" integer NOT NULL,
	"rollup_days" integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE "saved_views" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "saved_views_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"name" text NOT NULL,
	"search" text NOT NULL,
	"saved_by" text NOT NULL,
	"saved_at" timestamp with time zone NOT NULL,
	CONSTRAINT "saved_views_name_unique" UNIQUE("name")
);
--> statement-breakpoint
ALTER TABLE "user_accounts" ADD CONSTRAINT "user_accounts_user_id_users_id_fk" FOREIGN KEY ("user_id") REFERENCES "public"."users"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "login_links" ADD CONSTRAINT "login_links_user_id_users_id_fk" FOREIGN KEY ("user_id") REFERENCES "public"."users"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "user_sessions" ADD CONSTRAINT "user_sessions_user_id_users_id_fk" FOREIGN KEY ("user_id") REFERENCES "public"."users"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "alert_deliveries" ADD CONSTRAINT "alert_deliveries_channel_id_alert_channels_id_fk" FOREIGN KEY ("channel_id") REFERENCES "public"."alert_channels"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "alert_incidents" ADD CONSTRAINT "alert_incidents_channel_id_alert_channels_id_fk" FOREIGN KEY ("channel_id") REFERENCES "public"."alert_channels"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "alert_silences" ADD CONSTRAINT "alert_silences_rule_id_alert_rules_id_fk" FOREIGN KEY ("rule_id") REFERENCES "public"."alert_rules"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "user_accounts_user_id_index" ON "user_accounts" USING btree ("user_id");--> statement-breakpoint
CREATE INDEX "user_sessions_user_id_index" ON "user_sessions" USING btree ("user_id");--> statement-breakpoint
CREATE INDEX "login_states_identifier_index" ON "login_states" USING btree ("identifier");--> statement-breakpoint
CREATE INDEX "alert_deliveries_queued" ON "alert_deliveries" USING btree ("thread","position") WHERE state = 'queued';--> statement-breakpoint
CREATE INDEX "alert_deliveries_created_at" ON "alert_deliveries" USING btree ("created_at");--> statement-breakpoint
CREATE INDEX "alerts_resolved_at" ON "alerts" USING btree ("resolved_at");--> statement-breakpoint
CREATE INDEX "records_ts" ON "records" USING btree ("ts");--> statement-breakpoint
CREATE INDEX "records_key" ON "records" USING btree ("key");--> statement-breakpoint
CREATE INDEX "records_request" ON "records" USING btree ("request_key") WHERE request_key is not null;--> statement-breakpoint
CREATE INDEX "records_task" ON "records" USING btree ("task_key","ts") WHERE task_key is not null;--> statement-breakpoint
CREATE INDEX "relayed_calls_via_ts_index" ON "relayed_calls" USING btree ("via","ts");--> statement-breakpoint
CREATE INDEX "relayed_calls_via_request_id_index" ON "relayed_calls" USING btree ("via","request_id");