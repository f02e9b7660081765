import clsx from "clsx";
import Link from "next/link";
import type { ComponentProps } from "react";

const VARIANTS = {
  primary: "border-transparent bg-ink text-surface hover:bg-ink/85",
  secondary:
    "border-line-strong bg-surface hover:bg-subtle aria-pressed:border-accent/50 aria-pressed:bg-accent-soft [&_svg]:text-muted",
  ghost: "border-transparent text-muted hover:bg-subtle hover:text-ink",
  danger: "border-line-strong bg-surface text-danger hover:bg-danger-soft",
};
const SIZES = { md: "h-8 px-2.5 text-sm", sm: "h-6.5 px-1.5 text-xs" };

export interface ButtonStyleProps {
  variant?: keyof typeof VARIANTS;
  size?: keyof typeof SIZES;
}

const getButtonClasses = ({ variant = "secondary", size = "md" }: ButtonStyleProps, className?: string) =>
  clsx(
    "inline-flex shrink-0 items-center justify-center gap-1.5 whitespace-nowrap rounded-md border font-medium motion-safe:transition-colors disabled:opacity-50 [&_svg]:size-3.5 [&_svg]:shrink-0",
    VARIANTS[variant],
    SIZES[size],
    className,
  );

export function Button({ variant, size, className, ...props }: ButtonStyleProps & ComponentProps<"button">) {
  return <button type="button" className={getButtonClasses({ variant, size }, className)} {...props} />;
}

export function ButtonLink({ variant, size, className, ...props }: ButtonStyleProps & ComponentProps<typeof Link>) {
  return <Link prefetch={false} className={getButtonClasses({ variant, size }, className)} {...props} />;
}
