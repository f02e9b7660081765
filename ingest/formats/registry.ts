import type { JsonObject } from "../core/fields.ts";
import { envoyFormat } from "./envoy.ts";
import type { LogFormat } from "./format.ts";
import { kongFormat } from "./kong.ts";
import { litellmFormat } from "./litellm.ts";
import { nativeFormat } from "./native.ts";

/** Each format gets an ingest route, detection on import (in this order) and a title on the Sources page. */
export const LOG_FORMATS: readonly LogFormat[] = [nativeFormat, litellmFormat, kongFormat, envoyFormat];

/** The display name of every value of a source's `format`. OTLP and imports have their own routes and decoders. */
export const FORMAT_TITLES: Readonly<Record<string, string>> = {
  ...Object.fromEntries(LOG_FORMATS.map(({ name, title }) => [name, title])),
  otlp: "OpenTelemetry",
  import: "Import",
};

/** Returns the first format whose `signatureFields` are all in one of `entries`, or else the native format. */
export function detectLogFormat(entries: readonly JsonObject[]): LogFormat {
  const matchesSignature = ({ signatureFields }: LogFormat) =>
    entries.some((entry) => signatureFields?.every((field) => field in entry));
  return LOG_FORMATS.find(matchesSignature) ?? nativeFormat;
}
