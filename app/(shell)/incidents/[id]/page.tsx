export { IncidentPage as default } from "#components/incidents/incident-page.tsx";
