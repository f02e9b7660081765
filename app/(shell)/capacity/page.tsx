export { CapacityPage as default } from "#components/capacity/capacity-page.tsx";
