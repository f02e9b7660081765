export { AlertPage as default } from "#components/alerts/alert-page.tsx";
