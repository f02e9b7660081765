import { useEffect } from "react";

const LEAVE_PROMPT = "You have unsaved changes. Leave without saving them?";

/** Asks for confirmation before a link, Back, Forward or a reload discards unsaved changes. */
export function useLeavePrompt(hasUnsavedChanges: boolean) {
  useEffect(() => {
    if (!hasUnsavedChanges) return;
    const listeners = new AbortController();
    const { signal } = listeners;
    const confirmLeaving = (event: Event) => {
      if (confirm(LEAVE_PROMPT)) return;
      event.preventDefault();
      event.stopPropagation();
    };
    addEventListener("beforeunload", (event) => event.preventDefault(), { signal });
    // Client-side navigation fires no `beforeunload`.
    const handleClick = (event: MouseEvent) => {
      const link = event.target instanceof Element ? event.target.closest("a") : null;
      const opensElsewhere = event.metaKey || event.ctrlKey || event.shiftKey || link?.target === "_blank";
      if (link && !opensElsewhere && link.pathname !== location.pathname) confirmLeaving(event);
    };
    addEventListener("click", handleClick, { signal, capture: true });
    const handleNavigation = (event: NavigateEvent) => {
      if (event.navigationType === "traverse" && event.cancelable) confirmLeaving(event);
    };
    window.navigation?.addEventListener("navigate", handleNavigation, { signal });
    return () => listeners.abort();
  }, [hasUnsavedChanges]);
}
