export { TenantsPage as default } from "#components/tenants/tenants-page.tsx";
