"use client";

import clsx from "clsx";
import Link from "next/link";
import { usePathname } from "next/navigation";
import { Tabs as Radix } from "radix-ui";
import type { ReactNode } from "react";

const LIST = "flex gap-5 overflow-x-auto shadow-[inset_0_-1px_var(--color-line)]";
const TAB =
  "whitespace-nowrap border-transparent border-b-2 py-2 font-medium text-muted -outline-offset-2 hover:text-ink aria-[current=page]:border-ink aria-[current=page]:text-ink aria-selected:border-ink aria-selected:text-ink";

interface TabsProps {
  label: string;
  tabs: { value: string; label: ReactNode; content: ReactNode }[];
  value?: string;
  onValueChange?: (value: string) => void;
}

export function Tabs({ label, tabs, ...state }: TabsProps) {
  return (
    <Radix.Root defaultValue={tabs[0]?.value} className="min-w-0" {...state}>
      <Radix.List aria-label={label} className={LIST}>
        {tabs.map((tab) => (
          <Radix.Trigger key={tab.value} value={tab.value} className={TAB}>
            {tab.label}
          </Radix.Trigger>
        ))}
      </Radix.List>
      {tabs.map((tab) => (
        <Radix.Content key={tab.value} value={tab.value} className="pt-4">
          {tab.content}
        </Radix.Content>
      ))}
    </Radix.Root>
  );
}

/** Scrolls only the tab list, so that the page keeps its scroll position at a URL fragment. */
function scrollTabIntoView(tab: HTMLElement | null): void {
  const row = tab?.parentElement;
  if (row) row.scrollLeft += tab.getBoundingClientRect().right - row.getBoundingClientRect().right;
}

/** Tabs that are pages. The one with the longest matching path is current. */
export function LinkTabs({ label, tabs }: { label: string; tabs: { href: string; label: ReactNode }[] }) {
  const pathname = usePathname();
  const [current] = tabs.filter(({ href }) => pathname.startsWith(href)).sort((a, b) => b.href.length - a.href.length);
  return (
    <nav aria-label={label} className={LIST}>
      {tabs.map((tab) => (
        <Link
          key={tab.href}
          href={tab.href}
          aria-current={tab === current ? "page" : undefined}
          ref={tab === current ? scrollTabIntoView : undefined}
          className={TAB}
        >
          {tab.label}
        </Link>
      ))}
    </nav>
  );
}

interface SegmentedProps<Value> {
  label: string;
  options: readonly { value: Value; label: ReactNode; name?: string }[];
  value: Value;
  onChange: (value: Value) => void;
}

/** One choice among a few, all in view. An option shown as an icon needs a `name`. */
export function Segmented<Value extends string>({ label, options, value, onChange }: SegmentedProps<Value>) {
  return (
    <fieldset aria-label={label} className="inline-flex h-8 shrink-0 rounded-md bg-subtle p-0.5">
      {options.map((option) => (
        <button
          key={option.value}
          type="button"
          aria-label={option.name}
          aria-pressed={option.value === value}
          onClick={() => onChange(option.value)}
          className={clsx(
            "grid grow place-items-center whitespace-nowrap rounded border px-2 font-medium text-xs [&_svg]:size-3.5",
            option.value === value ? "border-line-strong bg-surface" : "border-transparent text-muted hover:text-ink",
          )}
        >
          {option.label}
        </button>
      ))}
    </fieldset>
  );
}
