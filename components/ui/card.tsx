import clsx from "clsx";
import type { ReactNode } from "react";

interface CardProps {
  title?: ReactNode;
  description?: ReactNode;
  actions?: ReactNode;
  /** No padding around the content, for tables and lists. */
  flush?: boolean;
  className?: string;
  children: ReactNode;
}

export function Card({ title, description, actions, flush, className, children }: CardProps) {
  return (
    <section className={clsx("panel min-w-0", className)}>
      {title && (
        <header className="flex flex-wrap items-start justify-between gap-x-4 gap-y-1 px-4 pt-3 pb-2">
          {/* On a phone, the description takes a row of its own below the title and the actions. */}
          <div className="min-w-0 flex-1 basis-32 max-sm:contents">
            <h2 className="wrap-anywhere self-center font-semibold">{title}</h2>
            {description && <p className="order-last basis-full text-muted text-xs">{description}</p>}
          </div>
          {actions && <div className="flex flex-wrap items-center gap-2">{actions}</div>}
        </header>
      )}
      <div
        className={clsx(
          flush ? "overflow-clip rounded-b-[inherit]" : "px-4 pb-4",
          flush && !title && "rounded-t-[inherit]",
          !flush && !title && "pt-4",
        )}
      >
        {children}
      </div>
    </section>
  );
}

/** A figure under its name. Put several in a `<Stats>`. */
export function Stat({ label, value, note }: { label: ReactNode; value: ReactNode; note?: ReactNode }) {
  return (
    <div className="min-w-0 grow basis-36 px-4 py-3 shadow-[-1px_-1px_var(--color-line),0_-1px_var(--color-line),-1px_0_var(--color-line)]">
      <dt className="text-muted text-xs">{label}</dt>
      <dd className="mt-0.5 font-semibold text-xl tabular-nums tracking-tight">{value}</dd>
      {note && <dd className="text-muted text-xs">{note}</dd>}
    </div>
  );
}

export function Stats({ children }: { children: ReactNode }) {
  return <dl className="panel flex flex-wrap overflow-hidden">{children}</dl>;
}
