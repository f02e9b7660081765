export { ApiReference as default } from "#components/api-reference/api-reference.tsx";
