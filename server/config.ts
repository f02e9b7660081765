import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { z } from "zod";
import { WRITE_PARTITION_COUNTS } from "#ingest/writer/partitions.ts";
import type { OidcSettings } from "#lib/auth/index.ts";
import { MAX_RETENTION_DAYS } from "#lib/storage/index.ts";
import { UserError, validateInput } from "#lib/util/index.ts";
import { counterLabelsSchema } from "./prometheus/totals.ts";

const retentionDaysSchema = z.coerce.number("must be a number of days").int().min(1).max(MAX_RETENTION_DAYS).optional();
const httpUrlSchema = z.url({ protocol: /^https?$/, error: "must be an http or https address" });

const MIN_SECRET_LENGTH = 16;
const secretSchema = z
  .string()
  .min(MIN_SECRET_LENGTH, `must have at least ${MIN_SECRET_LENGTH} characters; generate one with: openssl rand -hex 32`)
  .optional();

const environmentSchema = z.object({
  PORT: z.coerce.number("must be a port number").int().min(0).max(65_535).default(4290),
  HOST: z.string().default("127.0.0.1"),
  DATABASE_URL: z
    .string()
    .regex(/^postgres(ql)?:\/\//, "must begin with postgres://")
    .refine((url) => URL.canParse(url), "is not a URL; percent-encode characters such as # and / in the password")
    .optional(),
  XDG_DATA_HOME: z.string().default(() => join(homedir(), ".local/share")),
  LOADLINE_DATA_DIR: z.string().optional(),
  LOADLINE_REQUIRE_VOLUME: z.stringbool().default(false),
  LOADLINE_ADMIN_KEY: secretSchema,
  LOADLINE_URL: httpUrlSchema.optional(),
  LOADLINE_SECRET: secretSchema,
  LOADLINE_PREVIOUS_SECRET: secretSchema,
  LOADLINE_PROXY_HOPS: z.coerce.number().int().min(0).optional(),
  LOADLINE_OIDC_ISSUER: httpUrlSchema.optional(),
  LOADLINE_OIDC_CLIENT_ID: z.string().optional(),
  LOADLINE_OIDC_CLIENT_SECRET: z.string().optional(),
  LOADLINE_OIDC_TRUST_EMAIL: z.stringbool().default(false),
  LOADLINE_METRICS_LABELS: counterLabelsSchema.default(["provider", "pool", "tenant"]),
  LOADLINE_METRICS_MAX_LABEL_SETS: z.coerce.number("must be a number").int().min(1).default(5000),
  LOADLINE_WRITE_PARTITIONS: z.preprocess(
    (text) => text && Number(text),
    z.literal(WRITE_PARTITION_COUNTS, `must be one of ${WRITE_PARTITION_COUNTS.join(", ")}`).optional(),
  ),
  LOADLINE_LOG_LEVEL: z.enum(["debug", "info", "warn", "error", "silent"]).default("info"),
  LOADLINE_RAW_RETENTION_DAYS: retentionDaysSchema,
  LOADLINE_ROLLUP_RETENTION_DAYS: retentionDaysSchema,
});

function readOidcSettings(env: z.output<typeof environmentSchema>): OidcSettings | undefined {
  const { LOADLINE_OIDC_ISSUER: issuer, LOADLINE_OIDC_CLIENT_ID: clientId } = env;
  if (!issuer && !clientId) return undefined;
  if (!issuer || !clientId)
    throw new UserError("Set both LOADLINE_OIDC_ISSUER and LOADLINE_OIDC_CLIENT_ID, or neither.");
  return { issuer, clientId, clientSecret: env.LOADLINE_OIDC_CLIENT_SECRET, trustEmail: env.LOADLINE_OIDC_TRUST_EMAIL };
}

/** Reads the settings from environment variables, of which an empty one counts as unset. */
export function readConfig(variables: Record<string, string | undefined>) {
  const entries = Object.entries(variables).map(([name, value]) => [name, value?.trim() || undefined]);
  const env = validateInput(environmentSchema, Object.fromEntries(entries));
  return {
    port: env.PORT,
    host: env.HOST,
    databaseUrl: env.DATABASE_URL,
    dataDir: resolve(env.LOADLINE_DATA_DIR ?? join(env.XDG_DATA_HOME, "loadline")),
    requireVolume: env.LOADLINE_REQUIRE_VOLUME,
    adminKey: env.LOADLINE_ADMIN_KEY,
    /** The external origin, if it differs from the listening address. */
    publicUrl: env.LOADLINE_URL && new URL(env.LOADLINE_URL).origin,
    secret: env.LOADLINE_SECRET,
    previousSecret: env.LOADLINE_PREVIOUS_SECRET,
    proxyHops: env.LOADLINE_PROXY_HOPS,
    oidc: readOidcSettings(env),
    metricsLabels: env.LOADLINE_METRICS_LABELS,
    metricsMaxLabelSets: env.LOADLINE_METRICS_MAX_LABEL_SETS,
    writePartitions: env.LOADLINE_WRITE_PARTITIONS,
    logLevel: env.LOADLINE_LOG_LEVEL,
    /** Environment overrides only; `services.retention` has the effective values. */
    retention: { raw_days: env.LOADLINE_RAW_RETENTION_DAYS, rollup_days: env.LOADLINE_ROLLUP_RETENTION_DAYS },
  };
}

export type Config = ReturnType<typeof readConfig>;

/** Returns the base URL for links, without a trailing slash. */
export function getBaseUrl({ publicUrl, host, port }: Config): string {
  if (publicUrl) return publicUrl;
  const hostname = host === "0.0.0.0" || host === "::" ? "localhost" : host;
  return `http://${hostname.includes(":") ? `[${hostname}]` : hostname}:${port}`;
}
