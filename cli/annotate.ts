import { Command, InvalidArgumentError } from "commander";
import { COMMAND_LINE_ACTOR, formatObjectName, recordAudit } from "#lib/auth/index.ts";
import { type Annotation, type AnnotationInput, annotationInputSchema, createAnnotation } from "#lib/query/index.ts";
import { validateInput } from "#lib/util/index.ts";
import { readConfig } from "#server/config.ts";
import { openServices } from "#server/open-services.ts";
import { selectApiClient } from "./api-client.ts";

type FilterOption = Record<string, string[]>;

function parseFilterOption(text: string, previous: FilterOption = {}): FilterOption {
  const [, label, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!label || !value) throw new InvalidArgumentError("Expected LABEL=VALUE, such as tenant=acme.");
  return { ...previous, [label]: [...(Object.hasOwn(previous, label) ? (previous[label] ?? []) : []), value] };
}

async function createLocalAnnotation(input: AnnotationInput): Promise<Annotation> {
  await using services = await openServices(readConfig(process.env));
  const after = await createAnnotation(services.db, input, { name: COMMAND_LINE_ACTOR, tenants: null }, Date.now());
  const object = formatObjectName("annotation", after.id);
  await recordAudit(services, { actor: COMMAND_LINE_ACTOR, action: "Create an annotation", object, after }, Date.now());
  return after;
}

export const annotateCommand = new Command("annotate")
  .description("mark a deploy or another change on charts and in incident timelines")
  .argument("<text>", "what changed")
  .option("--ts <time>", "an ISO 8601 time with a zone (default: now)")
  .option("--filter <label=value>", "restrict it to this traffic; may be repeated", parseFilterOption)
  .option("--url <url>", "the server, which is called with LOADLINE_KEY (default: LOADLINE_URL)")
  .action(async (text: string, { url, ts, filter }: { url?: string; ts?: string; filter?: FilterOption }) => {
    const input = validateInput(annotationInputSchema, { text, ts, filter });
    const client = selectApiClient(url, "the ingest scope");
    const annotation = await (client
      ? client.sendRequest<Annotation>("/annotations", input)
      : createLocalAnnotation(input));
    console.log(`Created annotation ${annotation.id} at ${annotation.ts}.`);
  });
