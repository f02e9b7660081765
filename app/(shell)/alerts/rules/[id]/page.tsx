export { EditRulePage as default } from "#components/alerts/editor/rule-pages.tsx";
