export { AlertsFrame as default } from "#components/alerts/alerts-frame.tsx";
