export { RulesList as default } from "#components/alerts/rules-list.tsx";
