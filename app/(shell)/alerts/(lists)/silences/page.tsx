export { SilencesList as default } from "#components/alerts/silences-list.tsx";
