/** Pushes a history entry with the changed parameters. Next.js observes `pushState`. */
export function updateUrl(update: (params: URLSearchParams) => void): void {
  const url = new URL(location.href);
  update(url.searchParams);
  history.pushState(null, "", url);
}
