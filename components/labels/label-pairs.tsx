import { Badge } from "#components/ui/badge.tsx";
import { Field, Textarea } from "#components/ui/field.tsx";
import { type CustomLabels, formatLabelPairs, parseLabelPairs } from "#lib/model/index.ts";

interface LabelPairsFieldProps {
  label: string;
  name: string;
  example: string;
  labels?: CustomLabels;
}

/** One pair per line, because a value may contain a comma. */
export function LabelPairsField({ label, name, example, labels = {} }: LabelPairsFieldProps) {
  return (
    <Field label={label} hint={`One name=value a line, such as ${example}.`}>
      <Textarea name={name} rows={3} defaultValue={formatLabelPairs(labels).join("\n")} />
    </Field>
  );
}

export const readLabelPairs = (values: FormData, name: string) =>
  parseLabelPairs(String(values.get(name) ?? "").split("\n"));

export function LabelPairs({ labels }: { labels: CustomLabels }) {
  return (
    <span className="flex flex-wrap gap-1">
      {formatLabelPairs(labels).map((pair) => (
        <Badge key={pair}>
          <span className="max-w-56 truncate" title={pair}>
            {pair}
          </span>
        </Badge>
      ))}
    </span>
  );
}
