export { NewSloPage as default } from "#components/slos/slo-editor.tsx";
