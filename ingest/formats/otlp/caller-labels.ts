import { parseObject, toText } from "#ingest/core/fields.ts";
import { A, type SpanAttribute } from "./attributes.ts";
import type { OtlpSpan } from "./span.ts";

const MAX_ANCESTOR_COUNT = 16;
const INHERITED_FIELDS = ["tenant", "workload", "project", "route"] as const;

/** Returns `span` and its ancestors in the export request, nearest first. */
function listLineage(span: OtlpSpan): OtlpSpan[] {
  const lineage = [span];
  for (let ancestor = span.parent; ancestor && lineage.length <= MAX_ANCESTOR_COUNT; ancestor = ancestor.parent)
    lineage.push(ancestor);
  return lineage;
}

/** An HTTP server span's `user.id` is not inherited, because whether it is in the same export is a matter of timing. */
const isGenAiSpan = (span: OtlpSpan) => (span.get(A.operation) ?? span.get(A.aiOperation)) !== undefined;

function findInheritedText(lineage: readonly OtlpSpan[], attribute: SpanAttribute): string | undefined {
  for (const span of lineage) {
    const text = span === lineage[0] || isGenAiSpan(span) ? span.getText(attribute) : undefined;
    if (text !== undefined) return text;
  }
  return undefined;
}

function collectCustomLabels(lineage: readonly OtlpSpan[], span: OtlpSpan, service: string | undefined) {
  const environment = span.getText(A.environment);
  const version = span.getText(A.version);
  let labels: Record<string, unknown> | undefined =
    (environment ?? service ?? version) === undefined ? undefined : { environment, service, version };
  for (const { labels: own, fields } of lineage.toReversed())
    if (own || fields?.labels) labels = { ...labels, ...parseObject(fields?.labels), ...own };
  return labels;
}

/** Maps the attributes that identify the caller. Agent frameworks set them on an ancestor of the call's span. */
export function mapCallerLabels(span: OtlpSpan) {
  const lineage = listLineage(span);
  const serviceName = span.getText(A.service);
  const service = serviceName?.startsWith("unknown_service") ? undefined : serviceName;
  const team = findInheritedText(lineage, A.team);
  const caller = {
    project: team ?? service,
    route: undefined as string | undefined,
    tenant: findInheritedText(lineage, A.tenant) ?? team,
    workload: findInheritedText(lineage, A.workload),
    labels: collectCustomLabels(lineage, span, service),
  };
  for (const { fields } of lineage.toReversed())
    if (fields) for (const name of INHERITED_FIELDS) caller[name] = toText(fields[name]) ?? caller[name];
  return caller;
}
