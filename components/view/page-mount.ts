/** Resolves once the first `Page` has mounted, and so has sent its queries. */
export const firstPageMount = Promise.withResolvers<void>();
