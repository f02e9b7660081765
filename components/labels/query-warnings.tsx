import { Notice } from "#components/ui/badge.tsx";
import type { QueryWarning } from "#lib/query/index.ts";

/** Shows a response's warnings as notices or, with `compact`, as small text inside a table cell or a panel. */
export function QueryWarnings({ warnings = [], compact }: { warnings?: readonly QueryWarning[]; compact?: boolean }) {
  return warnings.map(({ message }) =>
    compact ? (
      <p key={message} className="whitespace-normal font-normal text-muted text-xs">
        {message}
      </p>
    ) : (
      <Notice key={message} tone="warn">
        {message}
      </Notice>
    ),
  );
}
