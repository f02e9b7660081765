export { DisplayPage as default } from "#components/saved-dashboards/display-page.tsx";
