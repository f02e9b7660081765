import type { ReactNode } from "react";
import { CopyButton } from "#components/ui/copy-button.tsx";
import { Link } from "#components/ui/link.tsx";
import { buildRequestLink } from "#lib/model/index.ts";

/** Renders name-value pairs, omitting falsy values. */
export function DescriptionList({ entries }: { entries: Record<string, ReactNode> }) {
  return (
    <dl className="grid grid-cols-[7.5rem_minmax(0,1fr)] gap-x-3 leading-6">
      {Object.entries(entries).map(
        ([name, value]) =>
          value && (
            <div key={name} className="group/row contents">
              <dt className="text-muted text-xs leading-6">{name}</dt>
              <dd className="wrap-anywhere">{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** An id that opens its own look-up, and can be copied. */
export function IdLink({ id }: { id: string }) {
  return (
    <span className="flex items-start gap-1">
      <Link href={buildRequestLink(id)} className="quiet-link min-w-0 font-mono text-xs leading-6">
        {id}
      </Link>
      <CopyButton text={id} label={`Copy ${id}`} iconOnly />
    </span>
  );
}
