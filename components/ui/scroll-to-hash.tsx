"use client";

import { useEffect } from "react";

/** Scrolls to the URL fragment after client rendering, which happens too late for the browser's own scroll. */
export function ScrollToHash() {
  useEffect(() => {
    if (location.hash) location.replace(location.hash);
  }, []);
  return null;
}
