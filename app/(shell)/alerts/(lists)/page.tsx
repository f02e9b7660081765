export { AlertsList as default } from "#components/alerts/alerts-list.tsx";
