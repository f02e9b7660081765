export { DashboardsPage as default } from "#components/saved-dashboards/dashboards-page.tsx";
