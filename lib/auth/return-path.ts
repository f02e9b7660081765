/** Returns the post-login redirect target: `next` if it is a same-origin path, otherwise `/`. */
export function sanitizeReturnPath(next: string | null | undefined): string {
  return next && /^\/(?!\/)[!-[\]-~]*$/.test(next) ? next : "/";
}
