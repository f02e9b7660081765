export { ProviderPage as default } from "#components/pools/provider-pages.tsx";
