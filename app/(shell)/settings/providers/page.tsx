export { ProviderSettings as default } from "#components/provider-settings/provider-settings.tsx";
