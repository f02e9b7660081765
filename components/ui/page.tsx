"use client";

import { type ReactNode, useEffect } from "react";
import { firstPageMount } from "#components/view/page-mount.ts";
import { Link } from "./link.tsx";

interface PageProps {
  title: string;
  description?: ReactNode;
  /** The list that this page belongs to. */
  parent?: { href: string; label: string };
  /** Shown beside the title. */
  status?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

/** A page's heading, and its sections in one column. */
export function Page({ title, description, parent, status, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · Loadline`;
  }, [title]);
  useEffect(firstPageMount.resolve, []);

  return (
    <div className="mx-auto flex max-w-400 flex-col gap-4">
      <header className="flex flex-wrap items-start justify-between gap-x-6 gap-y-3">
        <div className="min-w-0">
          <div className="flex min-h-8 flex-wrap items-center gap-x-2">
            {parent && (
              <span className="text-lg text-muted tracking-tight">
                <Link href={parent.href}>{parent.label}</Link> <span aria-hidden>›</span>
              </span>
            )}
            <h1 className="wrap-anywhere font-semibold text-lg tracking-tight">{title}</h1>
            {status}
          </div>
          {description && <p className="max-w-3xl text-muted">{description}</p>}
        </div>
        {actions && <div className="flex flex-wrap items-center gap-1.5">{actions}</div>}
      </header>
      {children}
    </div>
  );
}
