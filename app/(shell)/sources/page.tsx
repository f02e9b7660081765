export { SourcesPage as default } from "#components/sources/sources-page.tsx";
