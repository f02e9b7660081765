export { EditSloPage as default } from "#components/slos/slo-editor.tsx";
