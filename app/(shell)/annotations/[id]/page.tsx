export { BeforeAfterPage as default } from "#components/compare/before-after-page.tsx";
