export { Overview as default } from "#components/overview/overview.tsx";
