export { IncidentsPage as default } from "#components/incidents/incidents-page.tsx";
