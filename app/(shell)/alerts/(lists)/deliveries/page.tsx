export { DeliveriesList as default } from "#components/alerts/deliveries.tsx";
