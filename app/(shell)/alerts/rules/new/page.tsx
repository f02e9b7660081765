export { NewRulePage as default } from "#components/alerts/editor/rule-pages.tsx";
