export { DashboardPage as default } from "#components/saved-dashboards/dashboard-page.tsx";
