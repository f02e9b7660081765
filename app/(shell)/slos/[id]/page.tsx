export { SloPage as default } from "#components/slos/slo-page.tsx";
