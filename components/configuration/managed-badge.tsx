"use client";

import { FileCode } from "lucide-react";
import { useApi } from "#components/data/use-api.ts";
import { Badge } from "#components/ui/badge.tsx";
import type { ManagedEntry } from "#lib/configuration/index.ts";

/** Shows the file that manages the entry `name` of `section`, if any. */
export function ManagedBadge({ section, name }: { section: string; name: string }) {
  const { data } = useApi<{ managed: ManagedEntry[] }>("/api/v1/configuration/managed");
  const file = data?.managed.find((entry) => entry.section === section && entry.name === name)?.file;
  if (file === undefined) return null;
  return (
    <span
      className="ml-1.5 inline-flex align-middle"
      title={`Managed by ${file}. Its next apply overwrites edits made here.`}
    >
      <Badge>
        <FileCode aria-hidden />
        <span className="max-w-24 truncate sm:max-w-44">Managed by {file.split(/[/\\]/).at(-1)}</span>
      </Badge>
    </span>
  );
}
