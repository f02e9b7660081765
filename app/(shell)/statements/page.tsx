export { StatementsPage as default } from "#components/statements/statements-page.tsx";
