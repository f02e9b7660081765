export { RequestsPage as default } from "#components/requests/requests-page.tsx";
