"use client";

import { Check, Copy } from "lucide-react";
import { useState } from "react";
import { Button, type ButtonStyleProps } from "./button.tsx";

function copyToClipboard(text: string) {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // Served over plain HTTP, a page has no Clipboard API.
  document.addEventListener(
    "copy",
    (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    },
    { once: true },
  );
  document.execCommand("copy");
}

interface CopyProps extends ButtonStyleProps {
  text: string;
  label?: string;
  iconOnly?: boolean;
}

export function CopyButton({ text, label = "Copy", iconOnly, variant, size = "sm" }: CopyProps) {
  const [copied, setCopied] = useState(false);
  const onClick = async () => {
    await copyToClipboard(text);
    setCopied(true);
    setTimeout(setCopied, 1500, false);
  };
  return (
    <Button variant={variant ?? (iconOnly ? "ghost" : "secondary")} size={size} onClick={onClick}>
      {copied ? <Check /> : <Copy />}
      <span aria-live="polite" className={iconOnly ? "sr-only" : undefined}>
        {copied ? "Copied" : label}
      </span>
    </Button>
  );
}
