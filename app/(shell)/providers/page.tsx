export { ProvidersPage as default } from "#components/pools/provider-pages.tsx";
