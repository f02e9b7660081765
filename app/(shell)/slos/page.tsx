export { SlosPage as default } from "#components/slos/slos-page.tsx";
